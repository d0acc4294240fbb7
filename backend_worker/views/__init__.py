"""Reads that combine several features: the live view, the overview and the timeline."""
