"""Judges: each takes a Case and gives a Verdict."""
