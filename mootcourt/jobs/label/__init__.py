"""`moot label`."""
