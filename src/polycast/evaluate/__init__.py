"""Splits, streamed metrics and the one backtest loop."""
