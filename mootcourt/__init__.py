"""LLM judges that people can trust."""
