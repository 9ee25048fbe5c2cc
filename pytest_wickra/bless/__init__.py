"""Refreezing cases: each item proposes, and one process writes when all have run."""
