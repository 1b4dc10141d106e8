"""Whether work meets its checks, and what follows from that."""
