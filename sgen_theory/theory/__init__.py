"""Derivations in sympy and their evaluation. Nothing here simulates."""
