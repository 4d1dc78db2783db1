"""Moved to history.py."""

from mootcourt.storage.history import fill_in_measurement, move_best

__all__ = ["fill_in_measurement", "move_best"]
