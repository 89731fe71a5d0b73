"""Turns samples into ratios, verdicts, tables and plots. Never imports `bench.measure`."""
