"""`moot eval`."""
