"""Rewards for other trainers: TRL and verl."""
