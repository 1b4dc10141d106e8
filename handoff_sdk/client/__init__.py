"""The public clients. Import its names from `handoff_sdk`."""
