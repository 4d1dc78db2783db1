"""`moot rank`, and the rewards that trainers and the service ask for."""
