"""Paths, ensembles, tangent dynamics, passages and sweeps. Nothing here uses the theory."""
