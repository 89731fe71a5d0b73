"""The suites. Each is a function of a session and case names that `catalogue.SUITES` lists."""
