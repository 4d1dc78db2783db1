"""Executing a plan: where replies come from, what they cost, and where results go."""
