"""The search for every solution of g(x, ..., x) = x."""
