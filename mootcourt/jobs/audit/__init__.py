"""`moot audit`."""
