"""A judge at work: one verdict at a time, for as long as a program or a service lasts."""
