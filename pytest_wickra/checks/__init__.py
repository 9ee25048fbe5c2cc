"""Checks that a backtest is right, and not merely unchanged."""
