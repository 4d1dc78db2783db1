"""The embedded back end: a transformers model in this process."""
