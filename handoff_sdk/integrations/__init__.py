"""Pausing an agent for a person and resuming it: one module for each framework, each needing its extra."""
