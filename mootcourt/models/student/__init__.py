"""A small model that learns a judge's answers on one file, and answers the rows that it can be trusted with."""
