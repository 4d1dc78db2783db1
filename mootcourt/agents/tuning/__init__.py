"""The agents of the adversarial loop, and what they share."""
