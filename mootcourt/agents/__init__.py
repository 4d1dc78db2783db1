"""Roles, and the ways in which their answers become a verdict."""
