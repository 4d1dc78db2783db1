"""`moot optimize`."""
