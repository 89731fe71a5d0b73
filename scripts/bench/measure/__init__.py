"""Runs programs under each allocator and records the samples. Never imports `bench.report`."""
