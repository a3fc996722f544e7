"""The parts of ``sweep``: its result, its checkpoints, and the fingerprint that guards them."""
