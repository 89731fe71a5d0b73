"""The reproduction workflow behind scripts/do_all.sh; docs/spec.md describes it."""
