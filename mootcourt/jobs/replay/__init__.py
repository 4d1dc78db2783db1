"""`moot replay`: execute a run again or, if other logic made it, verify what it stored."""
