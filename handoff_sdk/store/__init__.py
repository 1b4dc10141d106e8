"""Schema, migrations and queries. Each query takes the connection of the caller's transaction.

Locks are always taken in one order: a task's row, the overall caps row, then the key's.
"""
