"""The roles of `graphs/adversarial.py`, one module each, and what they share."""
