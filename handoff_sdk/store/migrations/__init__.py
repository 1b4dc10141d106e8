"""Alembic migrations. They only add, and a released one never changes: add the next, NNNN_what.py."""
