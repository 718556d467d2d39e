"""The step that every caller shares: from assets' features to their clusters."""

from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..clustering.choice import choose_k
from ..clustering.outliers import clip_outliers
from ..clustering.restarts import RESTARTS, fit_kmeans
from ..data.symbols import standard_symbol
from .correlation import FACTOR_PREFIX
from .features import LABELS
from .scaling import Scale
from .settings import ClusterSettings

_THOROUGH_RESTARTS = 400  # on real stocks, about one start in fifty finds the best clustering


@dataclass(frozen=True)
class Grouping:
    """Clusters, numbered from the largest.

    Attributes
    ----------
    labels, distances : ndarray of shape (assets,)
        Each asset's cluster, and its distance from the centroid after scaling.
    centroids, starts : ndarray of shape (clusters, features)
        In the features' own units: where each centroid ended, and where k-means++ first put it.
    inertia : float
        After scaling.
    curve : DataFrame or None
        Inertia and silhouette by k, if they were needed or asked for.
    """

    labels: Array
    distances: Array
    centroids: Array
    starts: Array
    inertia: float
    curve: pd.DataFrame | None


def are_factors(names: Sequence[str]) -> bool:
    """Whether these columns are correlations. Those share a scale and have bounds, so are clustered as they are."""
    return all(str(name).startswith(FACTOR_PREFIX) for name in names)


def scale_for(values: Array, names: Sequence[str], settings: ClusterSettings) -> Scale:
    """The scale on which `values` of shape (assets, features) are clustered."""
    return Scale.fit(values, names, "none" if are_factors(names) else settings.scaling)


def group_assets(
    values: Array, names: Sequence[str], settings: ClusterSettings, *, clip: bool = False, thorough: bool = False
) -> Grouping:
    """Scale and cluster `values` of shape (assets, features).

    With `clip`, outliers by sigma are pulled in first. A `thorough` fit has many more starts, and always a curve.
    """
    if clip and settings.outlier_sigmas and settings.scaling != "robust" and not are_factors(names):
        values = clip_outliers(values, settings.outlier_sigmas)  # robust scaling clips by itself
    scale = scale_for(values, names, settings)
    points = scale.apply(values)
    k, curve = settings.n_clusters, None
    ks = range(2, min(settings.max_clusters, max(len(points) // 2, 2)) + 1)
    if isinstance(k, str):
        choice = choose_k(points, ks, k, settings.seed)
        k, curve = choice.k, choice.curve
    elif thorough:
        curve = choose_k(points, [*ks, k], seed=settings.seed).curve
    fit = fit_kmeans(points, k, settings.seed, _THOROUGH_RESTARTS if thorough else RESTARTS)
    _, firsts, sizes = np.unique(fit.labels, return_index=True, return_counts=True)
    order = np.lexsort((firsts, -sizes))
    distances = np.linalg.norm(points - fit.centroids[fit.labels], axis=1)
    return Grouping(
        order.argsort()[fit.labels],
        distances,
        scale.restore(fit.centroids[order]),
        scale.restore(fit.starts[order]),
        fit.inertia,
        curve,
    )


def reasons_to_set_aside(table: pd.DataFrame, settings: ClusterSettings) -> Array:
    """For each row, the bound that it breaks or that it is excluded by name; empty text for the rest."""
    reasons = np.full(len(table), "", object)
    for name, (low, high) in (settings.bounds or {}).items():
        if name not in table.columns:
            raise KbarsError(f"There is no {name} to bound. The features are {', '.join(map(str, table.columns))}.")
        values, label = table[name].to_numpy(float), LABELS.get(name, name)
        reasons[np.isnan(values)] = f"{label} is not known, and has bounds"
        if low is not None:
            reasons[values < low] = f"{label} is under {low:g}"
        if high is not None:
            reasons[values > high] = f"{label} is over {high:g}"
    if excluded := set(map(standard_symbol, settings.exclude)):
        reasons[[standard_symbol(symbol) in excluded for symbol in table.index]] = "excluded by name"
    return reasons


def unknown_exclusions(symbols: Sequence[str], settings: ClusterSettings) -> list[str]:
    """A note for each excluded name that is none of `symbols`, since it may be mistyped."""
    known = set(map(standard_symbol, symbols))
    return [
        f"{name}: to be excluded, but not there." for name in settings.exclude if standard_symbol(name) not in known
    ]
