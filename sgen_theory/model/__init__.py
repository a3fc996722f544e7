"""What a network is: layers, activations, exact Fourier weights, noise."""
