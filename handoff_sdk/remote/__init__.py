"""The service as a gateway offers it: an agent's share, over HTTP, with no store in this process."""
