"""Measurements with a strong model, behind any OpenAI-compatible server. See docs/measurements.md.

Every script takes a work folder, which `tasks` fills first. The server is OPENAI_BASE_URL.
"""
