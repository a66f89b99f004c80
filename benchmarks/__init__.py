"""Generates the suite, runs occator_benchmark on it, and reports. See docs/benchmark.md."""
