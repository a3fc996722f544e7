"""The papers' claims: predicted beside simulated."""
