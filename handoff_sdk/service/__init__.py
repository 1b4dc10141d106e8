"""Every operation, grouped by role. Each acts for a `Principal`, and takes and returns only records."""
