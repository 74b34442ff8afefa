"""Sizes past which input is refused. docs/deployment.md states them."""

ROWS = 200_000_000
COLUMNS = 100_000
GRID_CELLS = 1_000_000_000
FREE_GRID_ROWS = 2_000_000  # a longer time grid may have at most GRID_GROWTH steps for each row of the file
GRID_GROWTH = 20
SHEET_CELLS = 30_000_000
CATEGORIES = 100
UNPACKED_BYTES = 4 * 2**30
FREELY_UNPACKED_BYTES = 128 * 2**20  # past this, a file may unpack to at most UNPACKED_RATIO times its size
UNPACKED_RATIO = 200
HORIZON = 10_000
LOOKBACK = 10_000
PARAMETERS = 500_000_000
MODEL_FILE_BYTES = 8 * 2**30
