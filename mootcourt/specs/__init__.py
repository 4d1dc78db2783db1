"""Each operation's settings, declared once. The CLI, the Python API and the HTTP service are built from them."""
