"""The linearised recursion: its multipliers, and the gains at which they reach the circle."""
