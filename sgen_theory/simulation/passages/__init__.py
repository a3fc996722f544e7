"""The parts of ``simulate_passage_time``: its two ends, its event, and three estimators."""
