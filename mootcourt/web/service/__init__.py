"""The HTTP reward service."""
