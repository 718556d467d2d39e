"""A fitted set of patterns with their test record, and the file that holds it."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.files import PathLike, load_arrays, restore_arrays, save_arrays, stored_settings
from .pattern_settings import PatternStudySettings
from .windows import pattern_names

_KIND, _VERSION = "pattern model", 1
PERCENTILES = np.linspace(0, 1, 101)
OUTCOME_COLUMNS = (
    "occurrences",
    "mean_return",
    "unconditional",
    "excess",
    "low",
    "high",
    "joint_low",
    "joint_high",
    "p_value",
    "hit_rate",
)


@dataclass(frozen=True, eq=False, repr=False)
class PatternModel:
    """What `pattern_study` fits and `scan` reads.

    Attributes
    ----------
    centroids : ndarray of shape (k, length, channels)
        From the most falling to the most rising.
    outcomes : DataFrame
        By horizon and cluster, over the test period: `occurrences` that do not overlap, their `mean_return` and
        `hit_rate`, the `unconditional` mean of all windows, and the `excess` over it. `low` and `high` bound the
        excess at 95% for one cluster alone. `joint_low`, `joint_high` and `p_value` allow for every cluster and
        horizon tried. NaN where there is too little to tell.
    distances : ndarray of shape (101,)
        Percentiles of the test windows' distances to their centroids.
    train_end, test_end : Timestamp
        The last bar of each period.
    bar_days : float
        The length of a bar, in days.
    symbols : tuple of str
        Those that the outcomes were measured on.
    """

    settings: PatternStudySettings
    centroids: Array
    outcomes: pd.DataFrame
    distances: Array
    train_end: pd.Timestamp
    test_end: pd.Timestamp
    bar_days: float
    symbols: tuple[str, ...]

    @property
    def names(self) -> list[str]:
        """What each centroid's close does in each third, such as "up, up, flat"."""
        return pattern_names(self.centroids, self.settings)

    def closeness(self, distances: Array) -> Array:
        """The share of test windows that lay farther from their own centroid than this."""
        return 1 - np.interp(distances, self.distances, PERCENTILES)

    def save(self, path: PathLike) -> None:
        """Write the model to a file."""
        facts = {"train_end": str(self.train_end), "test_end": str(self.test_end), "bar_days": self.bar_days}
        arrays = {"centroids": self.centroids, "outcomes": self.outcomes.to_numpy(float), "distances": self.distances}
        save_arrays(path, _KIND, _VERSION, {"study": asdict(self.settings), "symbols": self.symbols, **facts}, arrays)

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Read a file that `save` wrote."""
        header, stored = load_arrays(path, _KIND, _VERSION)
        with stored_settings(path):
            settings = PatternStudySettings(**header["study"])
            k, bar_days = int(settings.n_clusters), float(header["bar_days"])
            symbols = tuple(map(str, header["symbols"]))
            train_end, test_end = (pd.to_datetime(header[name]) for name in ("train_end", "test_end"))
        index = pd.MultiIndex.from_product([settings.horizons, range(k)], names=["horizon", "cluster"])
        arrays = {
            "centroids": np.empty((k, settings.length, settings.n_channels)),
            "outcomes": np.empty((len(index), len(OUTCOME_COLUMNS))),
            "distances": np.empty(len(PERCENTILES)),
        }
        restore_arrays(path, stored, arrays)
        outcomes = pd.DataFrame(arrays["outcomes"], index, list(OUTCOME_COLUMNS)).astype({"occurrences": int})
        return cls(settings, arrays["centroids"], outcomes, arrays["distances"], train_end, test_end, bar_days, symbols)

    def __repr__(self) -> str:
        return f"PatternModel({len(self.centroids)} patterns of {self.settings.length} bars, to {self.train_end})"
