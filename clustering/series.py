"""k-means on whole series, as a scikit-learn estimator."""

import warnings
from typing import Any, Self

import numpy as np
from sklearn.base import BaseEstimator, ClassNamePrefixFeaturesOutMixin, ClusterMixin, TransformerMixin
from sklearn.exceptions import ConvergenceWarning
from sklearn.utils import check_random_state
from sklearn.utils.validation import check_is_fitted

from ..base.arrays import Array
from ..base.errors import KbarsError, require_choice, require_number, require_whole
from ..base.limits import MAX_CLUSTERS, MAX_SEED
from .barycentres import MAX_ROUNDS, MAX_STEPS, TOLERANCE, SeriesFit, as_series, fit_barycentres, nearest_centroids
from .batches import band_width, checked_series
from .dtw import distances_between
from .warping import Series

METRICS = ("dtw", "euclidean")


class SeriesKMeans(ClassNamePrefixFeaturesOutMixin, TransformerMixin, ClusterMixin, BaseEstimator):
    """Cluster series by their shape. `X` is anything that `dtw_distances` takes, and is used as it is.

    Under DTW it seeds by k-means++, averages barycentres and reseeds empty clusters. With over 800 series
    a cluster, it fits a sample first.

    Parameters
    ----------
    n_clusters : int
        With fewer distinct shapes than this, some clusters stay empty, and `fit` warns.
    metric : "dtw" or "euclidean"
        Euclidean is scikit-learn's k-means on the flattened series, which must have one length.
    band : int, optional
        As for `dtw_distances`.
    random_state : int, RandomState or None
    n_init : int
        Runs from different seeds, of which the one with the least inertia is kept.
    max_iter, tol
        A run ends after this many rounds, or when one lowers the inertia by less than this share.
    n_jobs : int, optional
        Threads for DTW. By default, one for each core. The result does not depend on it.
    verbose : bool
        Show a progress bar, on a terminal.

    Attributes
    ----------
    cluster_centers_ : ndarray of shape (n_clusters, length, channels)
    labels_ : ndarray of shape (series,)
    inertia_ : float
        The mean squared distance to the nearest centroid, as in tslearn. scikit-learn's is the sum.
    n_iter_ : int
    """

    def __init__(
        self,
        n_clusters: int = 8,
        metric: str = "dtw",
        band: int | None = None,
        random_state: Any = None,
        *,
        n_init: int = 1,
        max_iter: int = MAX_ROUNDS,
        tol: float = TOLERANCE,
        n_jobs: int | None = None,
        verbose: bool = False,
    ) -> None:
        self.n_clusters, self.metric, self.band, self.random_state = n_clusters, metric, band, random_state
        self.n_init, self.max_iter, self.tol, self.n_jobs, self.verbose = n_init, max_iter, tol, n_jobs, verbose

    def fit(self, X: Any, y: Any = None) -> Self:
        """Find the centroids."""
        require_choice("metric", self.metric, METRICS)
        require_whole("n_clusters", self.n_clusters, 1, MAX_CLUSTERS)
        require_whole("n_init", self.n_init, 1, 10_000)
        require_whole("max_iter", self.max_iter, 1, 100_000)
        require_number("tol", self.tol, 0, 1)
        series = checked_series(X, "X")
        if len(series.values) < self.n_clusters:
            raise KbarsError(f"There are only {len(series.values):,} series for {self.n_clusters} clusters. Lower k.")
        seed = int(check_random_state(self.random_state).randint(MAX_SEED, dtype=np.int64))
        fit = self._fit_dtw(series, seed) if self.metric == "dtw" else self._fit_euclidean(series, seed)
        self.cluster_centers_, self.labels_ = fit.centroids, fit.labels
        self.inertia_, self.n_iter_ = fit.inertia, fit.rounds
        self.n_features_in_, self._n_features_out = series.values.shape[1], self.n_clusters
        if (found := len(np.unique(fit.labels))) < self.n_clusters:
            message = f"X has only {found} distinct shapes, so {self.n_clusters - found} clusters are empty."
            warnings.warn(message, ConvergenceWarning, stacklevel=2)
        return self

    def _fit_dtw(self, series: Series, seed: int) -> SeriesFit:
        require_whole("The length of the series", series.values.shape[1], 1, MAX_STEPS)

        def run(number: int) -> SeriesFit:
            random, band = np.random.default_rng([seed, number]), band_width(self.band)
            progress = f"Clustering, run {number + 1} of {self.n_init}" if self.verbose else None
            return fit_barycentres(
                series, self.n_clusters, band, random, self.n_jobs, self.max_iter, self.tol, progress
            )

        return min(map(run, range(self.n_init)), key=lambda fit: fit.inertia)

    def _fit_euclidean(self, series: Series, seed: int) -> SeriesFit:
        from sklearn.cluster import KMeans
        from threadpoolctl import threadpool_limits

        points = _flattened(series, series.values.shape[1])
        model: Any = KMeans(self.n_clusters, n_init=self.n_init, max_iter=self.max_iter, random_state=seed)  # pyright: ignore
        # On several threads scikit-learn adds up its sums in the order that they finish.
        with threadpool_limits(1), warnings.catch_warnings(action="ignore", category=ConvergenceWarning):
            model.set_params(tol=self.tol).fit(points)
        centroids = model.cluster_centers_.astype(float)
        table = _euclidean(points, centroids)
        shape = (self.n_clusters, *series.values.shape[1:])
        return SeriesFit(centroids.reshape(shape), table.argmin(axis=1), table.min(axis=1), model.n_iter_)

    def transform(self, X: Any) -> Array:
        """The distance from each series to each centroid."""
        series, centroids = self._checked(X), self.cluster_centers_
        if self.metric == "dtw":
            return distances_between(series, as_series(centroids), band_width(self.band), self.n_jobs)
        return _euclidean(_flattened(series, centroids.shape[1]), centroids.reshape(len(centroids), -1))

    def predict(self, X: Any) -> Array:
        """The nearest centroid to each series."""
        return self._nearest(X)[0]

    def score(self, X: Any, y: Any = None) -> float:
        """The negative of the inertia on `X`, so that higher is better."""
        return -float(np.mean(self._nearest(X)[1] ** 2))

    def _nearest(self, X: Any) -> tuple[Array, Array]:
        if self.metric == "dtw":
            return nearest_centroids(self._checked(X), self.cluster_centers_, band_width(self.band), self.n_jobs)
        table = np.asarray(self.transform(X))
        return table.argmin(axis=1), table.min(axis=1)

    def _checked(self, X: Any) -> Series:
        check_is_fitted(self)
        series, channels = checked_series(X, "X"), self.cluster_centers_.shape[2]
        if series.values.shape[2] != channels:
            raise KbarsError(f"X has {series.values.shape[2]} channels, and the model was fitted on {channels}.")
        return series


def _flattened(series: Series, length: int) -> Array:
    if (series.lengths != length).any():
        raise KbarsError(f'Euclidean distance needs series of {length} steps each. Use metric="dtw" for other lengths.')
    return series.values[:, :length].reshape(len(series.values), -1)


def _euclidean(points: Array, centroids: Array) -> Array:
    from scipy.spatial.distance import cdist

    return cdist(points, centroids)
