"""Intervals, tests and baselines. No model, no database."""
