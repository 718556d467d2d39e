"""How many clusters: by the elbow of the inertia curve, or by silhouette."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError, require_choice, require_whole
from ..base.limits import MAX_CLUSTERS
from .restarts import RESTARTS, checked_points, fit_kmeans

METHODS = ("elbow", "silhouette")
SILHOUETTE_SAMPLE = 2000  # points; their distances take 32 MB


@dataclass(frozen=True)
class Choice:
    """The chosen `k`, and the `curve` behind it: a frame by k of `inertia` and `silhouette`."""

    k: int
    method: str
    curve: pd.DataFrame


def choose_k(
    points: Array, ks: Iterable[int] = range(2, 11), method: str = "elbow", seed: int = 0, restarts: int = RESTARTS
) -> Choice:
    """Fit k-means for each of `ks`, and choose one.

    Parameters
    ----------
    points : array of shape (points, features)
    ks : iterable of int
        Those above the number of distinct points are skipped. If all are, that number is the choice.
    method : "elbow" or "silhouette"
        The bend in the inertia curve, or the highest mean silhouette on a sample of 2,000 points.
    """
    from scipy.spatial.distance import cdist

    points, ks = checked_points(points), sorted(set(ks))
    require_choice("method", method, METHODS)
    if not ks:
        raise KbarsError("ks is empty. Give the numbers of clusters to try, such as range(2, 11).")
    for k in ks:
        require_whole("Each of ks", k, 1, MAX_CLUSTERS)
    fits = {}
    for k in ks:
        fit = fit_kmeans(points, k, seed, restarts)
        if len(fit.centroids) < k:
            fits = fits or {len(fit.centroids): fit}
            break
        fits[k] = fit
    sample = np.random.default_rng(seed).permutation(len(points))[:SILHOUETTE_SAMPLE]
    distances = cdist(points[sample], points[sample])
    curve = pd.DataFrame(
        [(fit.inertia, _silhouette(distances, fit.labels[sample])) for fit in fits.values()],
        pd.Index(fits, name="k"),
        ["inertia", "silhouette"],
    )
    best = elbow(curve.index, curve["inertia"]) if method == "elbow" else curve["silhouette"].fillna(-1).idxmax()
    return Choice(int(best), method, curve)


def elbow(ks: Iterable[int], inertias: Iterable[float]) -> int:
    """The k at which the curve lies furthest below its chord. A curve with no bend gives its smallest k.

    This is the peak of Kneedle's difference curve. Kneedle itself stops at the first local bend, or finds none.
    """
    x, y = np.array(list(ks)), np.array(list(inertias), float)
    if len(x) < 3 or not np.ptp(y):
        return int(x.min())
    return int(x[np.argmax(1 - (y - y.min()) / np.ptp(y) - (x - x.min()) / np.ptp(x))])


def _silhouette(distances: Array, labels: Array) -> float:
    """The mean silhouette, from distances that every k shares. A point alone in its cluster scores 0."""
    _, labels, sizes = np.unique(labels, return_inverse=True, return_counts=True)
    if len(sizes) < 2:
        return np.nan
    own = labels[:, None] == np.arange(len(sizes))
    totals = distances @ own
    within = totals[own] / np.maximum(sizes[labels] - 1, 1)
    between = np.where(own, np.inf, totals / sizes).min(axis=1)
    widest = np.maximum(within, between)
    return float(np.mean((between - within) / np.where(widest > 0, widest, 1) * (sizes[labels] > 1)))
