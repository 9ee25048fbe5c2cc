"""Frozen backtest cases as pytest items."""
