"""All that we know of wickra-backtest: how to run it, its strategies and its books."""
