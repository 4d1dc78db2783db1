"""From comparisons to rewards: preference graphs, their cycles, and which pairs to compare."""
