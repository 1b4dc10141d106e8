"""The HTTP routes that face the internet."""
