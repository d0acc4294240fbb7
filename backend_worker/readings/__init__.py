"""How raw readings are stored: as rows when they arrive, and later in compressed blocks."""
