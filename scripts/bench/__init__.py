"""The benchmark behind scripts/bench.sh; docs/benchmarking.md describes it.

`measure` runs programs and fills in a `results.Suite`. `report` turns a Suite into ratios,
verdicts, tables and plots. Neither imports the other; `cli` calls both, and `storage` saves a Suite
with its ratios and verdicts as JSON. Both may use `catalogue`, `results`, `files` and `project`.
"""
