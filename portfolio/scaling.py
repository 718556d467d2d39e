"""Bring features to one scale, so that none decides the clusters by its units alone."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Self

import numpy as np

from ..base.arrays import Array
from .features import POSITIVE

_ROBUST_CLIP = 3.0
_MAD_TO_DEVIATION = 1.482602218505602  # for a normal distribution


@dataclass(frozen=True)
class Scale:
    """For each feature: whether its log is taken, and the centre and spread that it is then measured by."""

    logged: Array
    centre: Array
    spread: Array
    clip: float

    @classmethod
    def fit(cls, values: Array, names: Sequence[str], scaling: str) -> Self:
        """The `scaling` of `values`, of shape (assets, features)."""
        logged = np.array([name in POSITIVE for name in names]) & (values > 0).all(axis=0) & (scaling == "robust")
        values, zeros = _logs(values, logged), np.zeros(len(names))
        if scaling == "none":
            return cls(logged, zeros, zeros + 1, np.inf)
        centre, spread, largest = values.mean(axis=0), values.std(axis=0), np.abs(values).max(axis=0)
        if scaling == "max-abs":
            centre, spread = zeros, largest
        elif scaling == "robust":
            centre = np.median(values, axis=0)
            typical = _MAD_TO_DEVIATION * np.median(np.abs(values - centre), axis=0)
            spread = np.where(typical > 1e-12 * largest, typical, spread)  # it is 0 where most pay no dividend
        spread = np.where(spread > 1e-12 * largest, spread, np.maximum(largest, 1.0))
        return cls(logged, centre, spread, _ROBUST_CLIP if scaling == "robust" else np.inf)

    def apply(self, values: Array) -> Array:
        """From the features' own units to points."""
        return ((_logs(values, self.logged) - self.centre) / self.spread).clip(-self.clip, self.clip)

    def restore(self, points: Array) -> Array:
        """From points to the features' own units."""
        values = self.centre + self.spread * points
        return np.exp(values, out=values, where=self.logged)


def _logs(values: Array, logged: Array) -> Array:
    return np.log(np.maximum(values, 1e-300), out=values.astype(float), where=logged)
