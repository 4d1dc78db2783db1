"""One module a job. Each has `perform(workspace, data, spec)`, and `execute(run)` if it can be replayed."""
