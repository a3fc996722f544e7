"""What noise does to a network: width, phase diffusion, relaxation and passage times."""
