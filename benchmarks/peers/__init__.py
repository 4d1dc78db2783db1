"""The debate as the peers' users would write it. These run in the peers' own environment."""
