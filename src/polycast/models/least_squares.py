"""Ridge regression over many penalties at the price of one."""

import numpy as np

IMPUTATIONS = 8


class RidgePath:
    """Regresses (n, outputs) on (n, features). A penalty is relative to the features' mean variance."""

    def __init__(self, features: np.ndarray, outputs: np.ndarray) -> None:
        self.strengths, self.axes = np.linalg.eigh((features.T @ features).astype(np.float64))
        self.strengths = self.strengths.clip(0)
        self.unit = self.strengths.mean() + 1e-12
        missing = np.isnan(outputs)
        self._regress(features, np.where(missing, 0, outputs) if missing.any() else outputs)
        for _ in range(IMPUTATIONS if missing.any() else 0):
            # An output set to its own fitted value pulls on nothing, so this converges on leaving it out.
            self._regress(features, np.where(missing, features @ self.weights(1e-2), outputs))

    def weights(self, penalty: float) -> np.ndarray:
        """(features, outputs)."""
        return (self.axes @ (self.along / (self.strengths + penalty * self.unit)[:, None])).astype(np.float32)

    def _regress(self, features: np.ndarray, outputs: np.ndarray) -> None:
        self.along = self.axes.T @ (features.T @ outputs)


def squared_error(errors: np.ndarray) -> float:
    """Summed over the values that have an actual."""
    flat = errors.ravel()
    total = float(flat @ flat)
    return total if total == total else float(np.nansum(flat * flat))
