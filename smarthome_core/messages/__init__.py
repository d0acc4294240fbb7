"""Everything that crosses the bus, a module per feature. Class names are wire names."""
