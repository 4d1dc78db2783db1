"""Stored runs and prompt versions, from Python."""
