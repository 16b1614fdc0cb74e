"""Kernel ridge regression on images' vectors."""

import numpy as np
import scipy.linalg


def unit(vectors: np.ndarray) -> np.ndarray:
    return np.asarray(vectors / np.linalg.norm(vectors, axis=-1, keepdims=True).clip(1e-9))


class Regression:
    """Kernel ridge regression on centred unit vectors. A prediction is a weighted sum of the examples' targets."""

    def __init__(self, vectors: np.ndarray, sharpness: float, ridge: float) -> None:
        self.centre, self.sharpness = vectors.mean(0), sharpness
        self.examples = self._centred(vectors)
        kernel = self._kernel(vectors)
        kernel[np.diag_indices(len(kernel))] += ridge
        self.factor = scipy.linalg.cho_factor(kernel.T, overwrite_a=True, check_finite=False)

    def _centred(self, vectors: np.ndarray) -> np.ndarray:
        """Each of an image's vectors counts alike, if it has several."""
        return unit(unit(vectors - self.centre).reshape(len(vectors), -1)).astype(np.float32)

    def _kernel(self, vectors: np.ndarray) -> np.ndarray:
        exponent = self.sharpness * self._centred(vectors) @ self.examples.T
        exponent -= self.sharpness
        return np.exp(exponent, out=exponent)

    def weights(self, vectors: np.ndarray) -> np.ndarray:
        """[N, examples]. The targets are centred too, so each row sums to 1."""
        weights = scipy.linalg.cho_solve(self.factor, self._kernel(vectors).T, check_finite=False).T
        return np.asarray(weights + (1 - weights.sum(1, keepdims=True)) / len(self.examples))
