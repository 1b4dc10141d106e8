"""Caps, adjustments, reports and reconciliation."""
