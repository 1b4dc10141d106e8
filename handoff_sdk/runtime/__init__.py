"""What every operation runs with: the context, leases, the user's hooks, the outbox, alerts and health."""
