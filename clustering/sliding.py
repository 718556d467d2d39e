"""k-means over the latest points of a stream."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
from numpy.typing import ArrayLike

from ..base.arrays import Array
from ..base.compiler import compiled
from ..base.errors import KbarsError, require_whole
from ..base.files import PathLike, load_arrays, restore_arrays, save_arrays, stored_settings
from ..base.limits import MAX_FEATURES
from .settings import SlidingSettings
from .step import LARGEST_VALUE, SlidingState, lasting_arrays, new_state, slide

_KIND, _VERSION = "sliding k-means", 1


@dataclass(frozen=True)
class Steps:
    """What `SlidingKMeans.update` found, one entry for each point.

    Attributes
    ----------
    labels : ndarray of int
        The point's cluster when it arrived; -1 until the window is full.
    inertia : ndarray of float
        The window's sum of squared distances to its centroids; NaN until the window is full.
    adopted : ndarray of bool
        Whether a fresh clustering replaced the running one at this point.
    """

    labels: Array
    inertia: Array
    adopted: Array


class SlidingKMeans:
    """k-means over the last `window` points, refitted after every point, with ids that keep their meaning.

    Points fed one at a time, all at once, or across a `save` and `load` give the same result.
    `SlidingSettings` describes the parameters.

    Examples
    --------
    >>> model = SlidingKMeans(n_clusters=2, window=4)
    >>> model.update([[0.0], [9.0], [1.0], [8.0], [0.5]]).inertia.round(3).tolist()
    [nan, nan, nan, 1.0, 0.625]
    """

    def __init__(
        self,
        n_clusters: int = SlidingSettings.n_clusters,
        window: int = SlidingSettings.window,
        seed: int = SlidingSettings.seed,
    ) -> None:
        self.settings = SlidingSettings(n_clusters=n_clusters, window=window, seed=seed)
        self._start(0)

    def _start(self, n_features: int) -> None:
        self._n_features, self._state = n_features, new_state(self.settings, n_features)

    def update(self, points: ArrayLike) -> Steps:
        """Take points of shape (n, features) in order, or one point of shape (features,)."""
        try:
            points = np.array(points, float, order="C", ndmin=2)
        except (TypeError, ValueError) as error:
            raise KbarsError(f"points must be numbers: {error}") from error
        if points.ndim != 2 or self._n_features not in (0, points.shape[1]):
            raise KbarsError(f"points must have shape (n, {self._n_features or 'features'}), not {points.shape}.")
        require_whole("The number of features", points.shape[1], 1, MAX_FEATURES)
        if len(bad := np.argwhere(~(np.abs(points) <= LARGEST_VALUE))):
            raise KbarsError(f"Point {bad[0, 0]} holds {points[tuple(bad[0])]}. Remove it or fill it in.")
        if not self._n_features:
            self._start(points.shape[1])
        steps = Steps(np.empty(len(points), np.int64), np.empty(len(points)), np.empty(len(points), bool))
        _slide_all(self._state, points, steps.labels, steps.inertia, steps.adopted)
        return steps

    @property
    def centroids(self) -> Array:
        """Shape (k, features). NaN for an empty cluster, and for all until the window is full."""
        return live_centroids(self._state, self._n_features)

    @property
    def labels(self) -> Array:
        """The window's points by today's centroids, oldest first. Empty until the window is full."""
        labels, seen = self._state.holder.labels, self._state.progress["seen"][0]
        return np.roll(labels, -seen) if seen >= len(labels) else labels[:0]

    def save(self, path: PathLike) -> None:
        """Write the whole state to a file."""
        settings = {**asdict(self.settings), "n_features": self._n_features}
        save_arrays(path, _KIND, _VERSION, settings, lasting_arrays(self._state))

    @classmethod
    def load(cls, path: PathLike) -> Self:
        """Resume from a file that `save` wrote."""
        settings, arrays = load_arrays(path, _KIND, _VERSION)
        with stored_settings(path):
            n_features = settings.pop("n_features")
            model = cls(**settings)
            model._start(n_features)
        restore_arrays(path, arrays, lasting_arrays(model._state))
        return model

    def __repr__(self) -> str:
        return f"SlidingKMeans({', '.join(f'{name}={value}' for name, value in asdict(self.settings).items())})"


def live_centroids(state: SlidingState, n_features: int) -> Array:
    """The centroids without their padding, and NaN where a cluster has no members yet."""
    live = (state.holder.sizes > 0) & (state.progress["seen"][0] >= len(state.holder.labels))
    return np.where(live[:, None], state.holder.centroids[:, :n_features], np.nan)


@compiled
def _slide_all(state: SlidingState, points: Array, labels: Array, inertia: Array, adopted: Array) -> None:
    for index in range(len(points)):
        labels[index], inertia[index], adopted[index] = slide(state, points[index])
