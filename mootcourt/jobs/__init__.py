"""The jobs. Each has `perform(workspace, data, spec)`, and `execute(run)` if it can be replayed."""
