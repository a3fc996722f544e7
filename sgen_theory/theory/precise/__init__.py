"""Ball arithmetic on exact networks: formulas, roots, derivatives and transfer functions."""
