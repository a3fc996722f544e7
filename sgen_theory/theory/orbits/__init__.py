"""Exact attractors by harmonic balance: cycles, invariant circles and tori, and their stability."""
