"""Estimators on plain arrays. They know neither the model nor the theory."""
