"""Training reward models and policies, with scikit-learn, TRL and peft."""
