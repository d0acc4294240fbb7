"""Benchmarks. Each measure runs beside its baseline, on a native cluster of its own."""
