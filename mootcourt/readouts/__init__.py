"""A job's summary in words. The terminal, the viewer and Markdown draw one Readout, so they cannot disagree."""
