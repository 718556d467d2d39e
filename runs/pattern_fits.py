"""The fits behind a pattern study: the patterns themselves, the elbow, and the control on noise."""

from collections.abc import Mapping
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.parallel import spread
from ..clustering.barycentres import SeriesFit, as_series, fit_barycentres
from ..clustering.batches import band_width
from ..clustering.dtw import dtw_distances
from ..data.noise import flip_signs
from ..indicators.pattern_settings import StudySettings
from .histories import read_histories, stack_windows

ELBOW_KS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40, 50)
ELBOW_SAMPLE = 2000  # windows
NOISE_SHARE = 0.95


class NoiseControl(NamedTuple):
    """How the patterns compare with those of sign-flipped bars.

    Attributes
    ----------
    twins : ndarray of shape (k, length, channels)
        The noise centroid nearest to each real one.
    distances : ndarray of shape (k,)
        From each real centroid to its twin.
    limit : float
        The distance within which `NOISE_SHARE` of a second noise fit's centroids have a twin.
    """

    twins: Array
    distances: Array
    limit: float


def fit_patterns(windows: Array, settings: StudySettings, jobs: int | None, name: str, draw: int = 0) -> SeriesFit:
    """The best of `restarts` fits, with clusters in order from the most falling to the most rising."""
    series, k, band = as_series(windows), int(settings.n_clusters), band_width(settings.band)
    randoms = (np.random.default_rng([settings.seed, draw, run]) for run in range(settings.restarts))
    fits = (fit_barycentres(series, k, band, random, jobs, progress=f"Clustering {name}") for random in randoms)
    best = min(fits, key=lambda fit: fit.inertia)
    slopes = best.centroids[:, :, 0] @ np.linspace(-1, 1, settings.length)
    order = slopes.argsort(kind="stable")
    return SeriesFit(best.centroids[order], order.argsort()[best.labels], best.distances, best.rounds)


def inertia_curve(windows: Array, settings: StudySettings) -> pd.Series:
    """The mean squared distance by k, on a sample of the windows."""
    sample = as_series(windows[np.sort(np.random.default_rng(settings.seed).permutation(len(windows))[:ELBOW_SAMPLE])])
    ks, band = [k for k in ELBOW_KS if k <= len(sample.values)], band_width(settings.band)

    def inertia(k: int) -> float:
        return fit_barycentres(sample, k, band, np.random.default_rng([settings.seed, k]), jobs=1).inertia

    return pd.Series(spread(inertia, ks, "Finding the elbow"), pd.Index(ks, name="k"), name="inertia")


def fit_noise(
    bars: Mapping[str, pd.DataFrame],
    ends: Mapping[str, Array],
    centroids: Array,
    settings: StudySettings,
    jobs: int | None,
) -> NoiseControl:
    """Fit the training `bars` twice more with their signs flipped. The second fit shows how far noise is from noise."""

    def noise_centroids(draw: int) -> Array:
        seed = int(np.random.default_rng([settings.seed, draw]).integers(2**32))
        windows = stack_windows(read_histories(flip_signs(bars, seed), settings)[0], ends, settings)
        return fit_patterns(windows, settings, jobs, f"noise, {draw} of 2", draw).centroids

    noise = noise_centroids(1)
    real, other = (dtw_distances(each, noise, settings.band, jobs=1) for each in (centroids, noise_centroids(2)))
    limit = float(np.quantile(other.min(axis=1), NOISE_SHARE, method="higher"))
    return NoiseControl(noise[real.argmin(axis=1)], real.min(axis=1), limit)
