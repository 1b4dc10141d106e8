"""Caps and books: what may be spent, and what was."""
