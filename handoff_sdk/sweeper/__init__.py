"""What runs when: sweeps, webhooks, and delivering outcomes."""
