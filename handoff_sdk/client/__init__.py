"""A thin front over the workflows. Import its names from `handoff_sdk`."""
