"""The benchmark behind scripts/bench.sh; docs/benchmarking.md describes it."""
