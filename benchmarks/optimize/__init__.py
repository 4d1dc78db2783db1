"""`moot optimize` beside GEPA. See docs/optimize.md for the commands."""
