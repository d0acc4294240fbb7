"""The failure drill: numbered traffic, one fault at a time, and then an audit of the data."""
