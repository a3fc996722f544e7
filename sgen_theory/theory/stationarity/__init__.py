"""Whether a noisy network has a stationary law, after Leisch, Trapletti & Hornik."""
