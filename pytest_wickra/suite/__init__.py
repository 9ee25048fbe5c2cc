"""The files that users keep: suites, their locks, and dataset pins."""
