"""All business rules, and the only code that reaches the database. A folder per feature."""
