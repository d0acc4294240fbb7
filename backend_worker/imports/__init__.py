"""Adding many devices at once, from a spreadsheet."""
