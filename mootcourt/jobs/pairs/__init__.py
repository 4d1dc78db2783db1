"""`moot pairs`."""
