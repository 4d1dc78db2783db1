"""The viewer and the reward service."""
