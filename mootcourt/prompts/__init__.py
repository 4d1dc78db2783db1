"""What models are told: templates, reply shapes and the built-in judges."""
