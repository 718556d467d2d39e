"""Settings of the sliding k-means, and their defaults."""

from dataclasses import dataclass

from ..base.errors import require_whole
from ..base.limits import MAX_CLUSTERS, MAX_SEED, MAX_WINDOW


@dataclass(frozen=True, kw_only=True)
class SlidingSettings:
    """What to cluster into, and over how long.

    Attributes
    ----------
    n_clusters : int
        The k of k-means.
    window : int
        How many of the latest points are clustered, the newest included. The first label comes with
        point number `window`.
    seed : int
        Fixes every random choice.
    """

    n_clusters: int = 5
    window: int = 500
    seed: int = 0

    def __post_init__(self) -> None:
        require_whole("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        require_whole("window", self.window, max(self.n_clusters, 3), MAX_WINDOW)
        require_whole("seed", self.seed, 0, MAX_SEED)
