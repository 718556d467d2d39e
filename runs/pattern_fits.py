"""The fits behind a pattern study: the model with its test record, the elbow, and the control on noise."""

from collections.abc import Mapping
from dataclasses import replace
from typing import NamedTuple

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.parallel import spread
from ..clustering.barycentres import SeriesFit, as_series, fit_barycentres
from ..clustering.batches import band_width
from ..clustering.choice import elbow
from ..clustering.dtw import dtw_distances
from ..data.noise import flip_signs
from ..indicators.pattern_model import PERCENTILES, PatternModel
from ..indicators.pattern_settings import PatternStudySettings
from .histories import Ends, SymbolBars, join_nearest, label_histories, list_windows, read_histories, stack_windows
from .outcomes import gather_outcomes, judge_outcomes
from .pattern_periods import Periods

ELBOW_KS = (1, 2, 3, 4, 5, 6, 8, 10, 15, 20, 30, 40, 50)
ELBOW_SAMPLE = 2000  # windows
NOISE_SHARE = 0.95


class Fitted(NamedTuple):
    """A model, the labels of its training and test windows as `list_windows` orders them, and its training inertia."""

    model: PatternModel
    train_labels: Array
    test_labels: Array
    inertia: float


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


def fit_model(
    histories: Mapping[str, SymbolBars], periods: Periods, settings: PatternStudySettings, jobs: int | None
) -> Fitted:
    """Cluster the training windows, and measure what followed each cluster in the test period."""
    if settings.n_clusters == "elbow":
        settings = replace(settings, n_clusters=find_elbow(histories, periods.train, settings)[0])
    fit = _fit_centroids(stack_windows(histories, periods.train, settings), settings, jobs, draw=0)
    nearest, outcomes = label_histories(histories, periods.test, fit.centroids, settings), {}
    for horizon in settings.horizons:
        followed = gather_outcomes(histories, periods.test, nearest, horizon)
        outcomes[horizon] = judge_outcomes(followed, len(fit.centroids), len(settings.horizons), settings.seed)
    tested = join_nearest(nearest.values())
    model = PatternModel(
        settings=settings,
        centroids=fit.centroids,
        outcomes=pd.concat(outcomes, names=["horizon"]),
        distances=np.quantile(tested.distances, PERCENTILES),
        train_end=periods.train_end,
        test_end=max(history.dates[-1] for history in histories.values()),
        bar_days=next(iter(histories.values())).bar_days,
        symbols=tuple(periods.test),
    )
    return Fitted(model, fit.labels, tested.labels, fit.inertia)


def find_elbow(
    histories: Mapping[str, SymbolBars], ends: Ends, settings: PatternStudySettings
) -> tuple[int, pd.Series]:
    """The k at the bend, and the curve of mean squared distance by k, on a sample of the windows."""
    owners, rows = list_windows(ends)
    drawn = np.sort(np.random.default_rng(settings.seed).permutation(len(rows))[:ELBOW_SAMPLE])
    sampled = {symbol: rows[drawn[owners[drawn] == place]] for place, symbol in enumerate(ends)}
    sample, band = as_series(stack_windows(histories, sampled, settings)), band_width(settings.band)

    def inertia(k: int) -> float:
        return fit_barycentres(sample, k, band, np.random.default_rng([settings.seed, k]), jobs=1).inertia

    ks = [k for k in ELBOW_KS if k <= len(drawn)]
    inertias = spread(inertia, ks[::-1], "Finding the elbow")[::-1]  # the longest first, so that cores end together
    return elbow(ks, inertias), pd.Series(inertias, pd.Index(ks, name="k"), name="inertia")


def fit_noise(
    prices: Mapping[str, pd.DataFrame], periods: Periods, model: PatternModel, jobs: int | None
) -> NoiseControl:
    """Fit the training bars twice more with their signs flipped. The second fit shows how far noise is from noise."""
    settings, early = model.settings, {symbol: prices[symbol].loc[: periods.train_end] for symbol in periods.train}

    def noise_centroids(draw: int) -> Array:
        seed = int(np.random.default_rng([settings.seed, draw]).integers(2**32))
        windows = stack_windows(read_histories(flip_signs(early, seed), settings)[0], periods.train, settings)
        return _fit_centroids(windows, settings, jobs, draw).centroids

    noise = noise_centroids(1)
    real, other = (dtw_distances(each, noise, settings.band, jobs=1) for each in (model.centroids, noise_centroids(2)))
    limit = float(np.quantile(other.min(axis=1), NOISE_SHARE, method="higher"))
    return NoiseControl(noise[real.argmin(axis=1)], real.min(axis=1), limit)


def _fit_centroids(windows: Array, settings: PatternStudySettings, jobs: int | None, draw: int) -> SeriesFit:
    """The best of `restarts` fits, ordered from the most falling to the most rising. Draw 0 is of the real bars."""
    series, k, band = as_series(windows), int(settings.n_clusters), band_width(settings.band)
    progress = f"Clustering noise, {draw} of 2" if draw else "Clustering patterns"
    randoms = (np.random.default_rng([settings.seed, draw, run]) for run in range(settings.restarts))
    fits = (fit_barycentres(series, k, band, random, jobs, progress=progress) for random in randoms)
    best = min(fits, key=lambda fit: fit.inertia)
    slopes = best.centroids[:, :, 0] @ np.linspace(-1, 1, settings.length)
    order = slopes.argsort(kind="stable")
    return SeriesFit(best.centroids[order], order.argsort()[best.labels], best.distances, best.rounds)
