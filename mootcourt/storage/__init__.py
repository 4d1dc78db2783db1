"""The database: runs, their calls and results, and prompt history."""
