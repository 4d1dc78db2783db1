"""Benchmarks of `moot optimize` that need no strong model."""
