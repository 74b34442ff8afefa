"""Sizes past which input is refused. docs/deployment.md states them."""

ROWS = 200_000_000
COLUMNS = 100_000
GRID_CELLS = 1_000_000_000
UNPACKED_BYTES = 8 * 2**30
HORIZON = 10_000
LOOKBACK = 10_000
PARAMETERS = 500_000_000
MODEL_FILE_BYTES = 8 * 2**30
