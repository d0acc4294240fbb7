"""Streams firmware images between HTTP and the bus."""
