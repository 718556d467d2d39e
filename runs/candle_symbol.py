"""The candle study of one symbol."""

from dataclasses import dataclass, replace

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..clustering.choice import choose_k
from ..clustering.restarts import fit_kmeans
from ..data.noise import flip_signs
from ..indicators.model import bar_rows
from ..indicators.names import candle_names, feature_names
from ..indicators.points import count_pairs, describe_candles, nearest_centroids
from ..indicators.settings import CandleSettings
from .candle_rolling import Snapshots, measure_drift, score_forecasts, take_snapshots
from .candle_settings import ROLLING_BARS, StudySettings
from .dependence import (
    Dependence,
    direction_dependence,
    expected_counts,
    g_statistic,
    matrix_dependence,
    size_dependence,
)

# On the article's bars one start in six finds the best clustering, so 200 all miss it once in 10**15 seeds.
_STARTS = 200
_MIRRORINGS = 20


@dataclass(frozen=True, repr=False, eq=False)
class SymbolStudy:
    """What the study found in one symbol. Clusters are numbered by their last feature: from falling to rising.

    Attributes
    ----------
    candles : DataFrame
        By date, the features and the `label`.
    clusters : DataFrame
        By label: `name`, `candles`, the centroid, and the mean `next_range_bps` and `next_body_bps`.
    counts : DataFrame
        How often the row's cluster was followed by the column's.
    tests : dict
        A `Dependence` for the `matrix`, for `size` and for `direction`.
    mirrored_g : float or None
        The matrix's G once each next candle is mirrored at random, which leaves what size explains.
    by_k : DataFrame
        `inertia` and `silhouette`; the out-of-sample log-loss of the `frequencies`, the `matrix` and the
        `ewma`, and the `p_value` of the matrix's gain.
    best_k : dict
        By `elbow`, `silhouette` and `log_loss`. The last is None if the matrix gained nothing at any k.
    drift : DataFrame
        See `measure_drift`.
    snapshots, snapshot_dates
        The rolling model through time.
    """

    symbol: str
    inertia: float
    candles: pd.DataFrame
    clusters: pd.DataFrame
    counts: pd.DataFrame
    tests: dict[str, Dependence]
    mirrored_g: float | None
    by_k: pd.DataFrame
    best_k: dict[str, int | None]
    drift: pd.DataFrame
    snapshots: Snapshots
    snapshot_dates: pd.Index

    @property
    def joint(self) -> pd.DataFrame:
        """Each pair's percentage of all pairs: the article's matrix."""
        return 100 * self.counts / self.counts.to_numpy().sum()

    @property
    def probabilities(self) -> pd.DataFrame:
        """The odds of the column's cluster after the row's."""
        return self.counts.div(self.counts.sum(axis=1), axis=0)

    @property
    def lift(self) -> pd.DataFrame:
        """Each count over what independent candles would give."""
        return self.counts / expected_counts(self.counts.to_numpy())

    @property
    def out_of_sample(self) -> dict[str, float]:
        """The log-losses of `by_k` at the study's own k, and the share of the frequencies' that each forecast saved."""
        row = self.by_k.loc[self.snapshots.settings.n_clusters]
        skill = {f"{name}_skill": 1 - row[name] / (row["frequencies"] or np.nan) for name in ("matrix", "ewma")}
        return {**row[["frequencies", "matrix", "ewma", "p_value"]], **skill}


def study_symbol(symbol: str, bars: pd.DataFrame, study: StudySettings) -> SymbolStudy:
    """Study clean bars that have every feature from their first row on."""
    settings = study.rolling(len(bars))
    rows = bar_rows(bars, settings)
    points = describe_candles(rows, settings).points
    fit = fit_kmeans(points, study.n_clusters, study.seed, _affordable(_STARTS, 2_000_000, len(bars)))
    order = np.lexsort(fit.centroids.T)
    labels, centroids, k = np.argsort(order)[fit.labels], fit.centroids[order], len(order)
    counts, sizes = count_pairs(labels[:-1], labels[1:], k, k), np.bincount(labels)
    ranges, bodies = np.log(rows[:, 2] / rows[:, 3]), np.log(rows[:, 4] / rows[:, 1])

    names, columns = (
        cluster_names(centroids, sizes, points, settings),
        list(settings.columns or ("high", "low", "close")),
    )
    after = pd.DataFrame({"next_range_bps": ranges[1:], "next_body_bps": bodies[1:]}).groupby(labels[:-1]).mean() * 1e4
    clusters = [pd.DataFrame({"name": names, "candles": sizes}), pd.DataFrame(centroids, columns=columns), after]

    recent = rows[-(ROLLING_BARS + settings.window) :]
    snapshots = take_snapshots(recent, settings, symbol)
    by_k, best_k = _try_each_k(recent, snapshots, study.max_clusters, symbol)
    return SymbolStudy(
        symbol=symbol,
        inertia=fit.inertia,
        candles=pd.DataFrame(points, bars.index, columns).assign(label=labels),
        clusters=pd.concat(clusters, axis=1).rename_axis("label"),
        counts=pd.DataFrame(counts, pd.Index(names, name="this candle"), pd.Index(names, name="next candle")),
        tests={
            "matrix": matrix_dependence(counts, study.seed),
            "size": size_dependence(labels, ranges, study.seed),
            "direction": direction_dependence(labels, bodies, study.seed),
        },
        mirrored_g=None if settings.columns else _mirrored_g(bars, labels, centroids, settings),
        by_k=by_k,
        best_k=best_k,
        drift=measure_drift(snapshots, describe_candles(recent, settings).points),
        snapshots=snapshots,
        snapshot_dates=bars.index[-len(recent) :][snapshots.ends - 1],
    )


def cluster_names(centroids: Array, sizes: Array, points: Array, settings: CandleSettings) -> list[str]:
    """A name for each centroid among `points`."""
    if settings.columns:
        return feature_names(centroids, points, settings.columns)
    return candle_names(centroids - (settings.features == "ratios"), sizes)


def _affordable(repeats: int, budget_bars: int, n_bars: int) -> int:
    """Fewer repeats on a long history, where each costs more and they differ less."""
    return min(max(budget_bars // n_bars, 3), repeats)


def _try_each_k(rows: Array, own: Snapshots, most: int, symbol: str) -> tuple[pd.DataFrame, dict[str, int | None]]:
    settings = own.settings
    candles, ks = describe_candles(rows, settings), sorted({*range(2, most + 1), settings.n_clusters})
    choice = choose_k(candles.points, ks, "elbow", settings.seed, _affordable(_STARTS, 150_000, len(rows)))
    scores = [
        score_forecasts(
            own if k == settings.n_clusters else take_snapshots(rows, replace(settings, n_clusters=k), symbol), candles
        )
        for k in ks
    ]
    by_k = choice.curve.reindex(pd.Index(ks, name="k")).join(pd.DataFrame(scores, ks))
    # Log-losses at different k are of different labels. Their gains over the frequencies can be compared.
    gains, silhouettes = by_k["frequencies"] - by_k["matrix"], by_k["silhouette"].dropna()
    return by_k, {
        "elbow": choice.k,
        "silhouette": int(silhouettes.idxmax()) if len(silhouettes) else None,
        "log_loss": int(gains.idxmax()) if gains.max() > 1e-12 else None,
    }


def _mirrored_g(bars: pd.DataFrame, labels: Array, centroids: Array, settings: CandleSettings) -> float:
    tables, k = [], len(centroids)
    for seed in np.random.default_rng(settings.seed).integers(2**32, size=_affordable(_MIRRORINGS, 200_000, len(bars))):
        points = describe_candles(bar_rows(flip_signs({"": bars}, int(seed))[""], settings), settings).points
        tables.append(count_pairs(labels[:-1], nearest_centroids(points[1:], centroids), k, k))
    return float(g_statistic(np.array(tables)).mean())
