"""All business rules, and the only code that reaches the database. A package per layer."""
