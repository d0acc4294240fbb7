"""Benchmarks. Each measure runs beside its yardstick, on a native cluster of its own."""
