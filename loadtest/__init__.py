"""The Locust profile, the benchmarks and the failure drill."""
