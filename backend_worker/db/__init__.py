"""Storage, on PostgreSQL or SQLite. Each feature declares its own tables in its `tables.py`."""
