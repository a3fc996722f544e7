"""Timings beside the peers. Run ``python -m benchmarks [topic ...]``; see ``harness.py``."""
