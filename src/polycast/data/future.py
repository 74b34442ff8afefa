"""The values of known inputs at the times to be forecast."""

from typing import Any

import numpy as np

from polycast.core.panel import Panel
from polycast.data.options import ReadOptions


def known_future(panel: Panel, options: ReadOptions, horizon: int, future: Any = None) -> np.ndarray:
    return np.zeros((len(panel.starts), len(panel.schema.known), horizon))
