"""Storage, on PostgreSQL or SQLite: tables, migrations, connections and statements."""
