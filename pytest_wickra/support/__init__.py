"""Small tools that know nothing of backtests."""
