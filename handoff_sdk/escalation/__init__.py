"""Knowing when to hand off, and to whom."""
