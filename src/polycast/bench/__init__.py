"""Many backtests at once: grids, workers, tuning, leaderboards, audits and TFB's command line."""
