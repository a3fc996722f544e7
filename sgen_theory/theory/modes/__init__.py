"""Fourier weights beyond one plain component: phases, biases, rivals and resonances."""
