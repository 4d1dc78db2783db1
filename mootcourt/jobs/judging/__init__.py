"""What every job that judges shares: planning, building the judge, leak checks and output columns."""
