"""Reading, recognising, splitting and writing the tables that users have."""
