"""Ridge regression over many penalties at the price of one."""

import numpy as np

IMPUTATIONS = 8


class RidgePath:
    """From X'X and X'Y. A penalty is relative to the features' mean variance."""

    def __init__(self, gram: np.ndarray, cross: np.ndarray) -> None:
        strengths, self.axes = np.linalg.eigh(gram)
        self.strengths, self.along = strengths.clip(0), self.axes.T @ cross

    def weights(self, penalty: float) -> np.ndarray:
        """(features, outputs)."""
        damped = self.strengths + penalty * (self.strengths.mean() + 1e-12)
        return (self.axes @ (self.along / damped[:, None])).astype(np.float32)


def moments(features: np.ndarray, outputs: np.ndarray) -> tuple[np.ndarray, np.ndarray]:
    """X'X and X'Y, with outputs that are NaN left out of the fit."""
    missing = np.isnan(outputs)
    gram, cross = (features.T @ features).astype(np.float64), features.T @ np.where(missing, 0, outputs)
    if missing.any():
        solver = RidgePath(gram, np.eye(len(gram))).weights(1e-2)
        for _ in range(IMPUTATIONS):  # an output set to its own fitted value pulls on nothing
            cross = features.T @ np.where(missing, features @ (solver @ cross), outputs)
    return gram, cross.astype(np.float64)


def squared_error(errors: np.ndarray) -> float:
    """Summed over the values that have an actual."""
    flat = errors.ravel()
    total = float(flat @ flat)
    return total if total == total else float(np.nansum(flat * flat))
