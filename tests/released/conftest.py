# Whole projects with a configuration of their own, which the tests copy before they run them.
collect_ignore = ["0.2.0", "0.2.0-backtesting", "0.2.0-frames", "0.2.0-paths"]
