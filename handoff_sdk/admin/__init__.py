"""Looking after an installation: users, diagnosis, metrics and the store."""
