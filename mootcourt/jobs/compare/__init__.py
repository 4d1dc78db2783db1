"""`moot compare`."""
