"""`--ray`: a driver hands rows to workers, which run the job's own `execute` and share its journal."""
