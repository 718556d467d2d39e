"""The selection as a step of a scikit-learn or skfolio Pipeline."""

from collections.abc import Sequence
from typing import Any, Self

import numpy as np
import pandas as pd
from sklearn.base import BaseEstimator
from sklearn.feature_selection import SelectorMixin
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted, validate_data

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.limits import MAX_SEED
from .picking import pick_names
from .rebalancing import Universe, cluster_universe
from .settings import PortfolioSettings


class ClusterSelector(SelectorMixin, BaseEstimator):
    """Keep `n_names` of the columns of a matrix of returns, spread across their clusters.

    `X` has shape (observations, assets) and may have gaps. A column that never moves is never kept, nor
    is one with returns on under a quarter of the observations.

    Parameters
    ----------
    n_names, n_clusters, scaling, allocation, pick
        See `PortfolioSettings`. A function for `pick` sees the mean and deviation per observation, not per year.
    features : "return-volatility" or "correlation"
    random_state : int, RandomState or None

    Attributes
    ----------
    labels_ : ndarray of shape (assets,)
        Each column's cluster; -1 if it could not be kept.
    to_keep_ : ndarray of shape (assets,)
        Whether it is kept.
    """

    def __init__(
        self,
        n_names: int | None = PortfolioSettings.n_names,
        *,
        n_clusters: int | str = PortfolioSettings.n_clusters,
        features: str | Sequence[str] = PortfolioSettings.features,
        scaling: str = PortfolioSettings.scaling,
        allocation: str = PortfolioSettings.allocation,
        pick: Any = PortfolioSettings.pick,
        random_state: Any = None,
    ) -> None:
        self.n_names, self.n_clusters, self.features, self.scaling = n_names, n_clusters, features, scaling
        self.allocation, self.pick, self.random_state = allocation, pick, random_state

    def fit(self, X: Any, y: Any = None) -> Self:
        """Cluster the columns of `X`, and pick among them."""
        given = self.get_params()
        seed = int(check_random_state(given.pop("random_state")).randint(MAX_SEED, dtype=np.int64))
        settings = PortfolioSettings(**given, seed=seed)
        if settings.fundamentals_used:
            raise KbarsError(f"ClusterSelector sees only returns, so it cannot use {settings.fundamentals_used[0]}.")
        returns: Any = validate_data(self, X, dtype=float, ensure_all_finite="allow-nan", ensure_min_samples=2)
        frame = pd.DataFrame(returns, columns=getattr(self, "feature_names_in_", None))
        table = pd.DataFrame({"return": frame.mean(), "volatility": frame.std()})
        columns = np.flatnonzero((table["volatility"] > 1e-14) & (4 * frame.count() >= len(frame)))
        if not len(columns):
            raise KbarsError("No column of X has enough returns that vary. Give returns, a column for each asset.")
        universe = Universe(0.0, columns, table.iloc[columns], np.arange(len(columns)), len(columns), None)
        clusters = cluster_universe(universe, returns[:, columns], settings)
        picks = pick_names(clusters.labels, clusters.ranks, np.empty((1, 0)), settings, seed, np.zeros(1))
        self.labels_, self.to_keep_ = np.full(len(table), -1), np.zeros(len(table), bool)
        self.labels_[columns], self.to_keep_[columns[picks[0]]] = clusters.labels, True
        return self

    def _get_support_mask(self) -> Array:
        check_is_fitted(self)
        return self.to_keep_

    def __sklearn_tags__(self) -> Any:
        tags = super().__sklearn_tags__()
        tags.input_tags.allow_nan = True
        return tags
