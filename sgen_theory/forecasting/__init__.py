"""Fitting a network to a series, and forecasting with it."""
