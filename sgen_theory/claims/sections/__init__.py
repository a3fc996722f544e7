"""One module for each topic, with ``claims(seed)`` yielding its claims. Names give the order."""
