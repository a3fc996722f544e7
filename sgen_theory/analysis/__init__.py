"""One user's network: predicted beside simulated."""
