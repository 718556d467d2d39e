"""The candle study of one symbol."""

from dataclasses import astuple, dataclass, replace
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.parallel import spread
from ..clustering.choice import choose_k
from ..clustering.restarts import fit_kmeans
from ..data.noise import flip_signs
from ..indicators.names import candle_names, feature_names
from ..indicators.points import count_pairs, describe_candles, nearest_centroids
from ..indicators.rows import bar_rows
from ..indicators.settings import CandleSettings
from .candle_rolling import Snapshots, drift_frame, measure_drift, score_forecasts, take_snapshots
from .candle_settings import ROLLING_BARS, CandleStudySettings
from .dependence import (
    Dependence,
    direction_dependence,
    expected_counts,
    g_statistic,
    matrix_dependence,
    size_dependence,
)
from .journal import Record

# On the article's bars one start in six finds the best clustering, so 200 all miss it once in 10**15 seeds.
_STARTS = 200
_MIRRORINGS = 20
_TESTS = ("matrix", "size", "direction")
_BY_K = ["inertia", "silhouette", "frequencies", "matrix", "ewma", "p_value"]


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

    @classmethod
    def from_record(cls, symbol: str, bars: pd.DataFrame, study: CandleStudySettings, record: Record) -> Self:
        """Give names and dates to what `measure_symbol` found in these bars."""
        settings, labels, centroids = study.rolling(len(bars)), record["labels"], record["centroids"]
        rows, sizes = bar_rows(bars, settings), np.bincount(labels)
        points, columns = describe_candles(rows, settings).points, list(settings.columns or ("high", "low", "close"))
        names = cluster_names(centroids, sizes, points, settings)
        moves = pd.DataFrame(dict(zip(("next_range_bps", "next_body_bps"), _ranges_and_bodies(rows[1:]))))
        after = moves.groupby(labels[:-1]).mean() * 1e4
        clusters = [pd.DataFrame({"name": names, "candles": sizes}), pd.DataFrame(centroids, columns=columns), after]
        by_k = pd.DataFrame(record["by_k"], pd.Index(study.ks, name="k"), _BY_K)
        snapshots = Snapshots(settings, record["ends"], record["paths"], record["sizes"], record["matrices"])
        return cls(
            symbol=symbol,
            inertia=float(record["inertia"]),
            candles=pd.DataFrame(points, bars.index, columns).assign(label=labels),
            clusters=pd.concat(clusters, axis=1).rename_axis("label"),
            counts=pd.DataFrame(
                record["counts"], pd.Index(names, name="this candle"), pd.Index(names, name="next candle")
            ),
            tests={
                name: Dependence(float(statistic), _known(p_value), _known(explained))
                for name, (statistic, p_value, explained) in zip(_TESTS, record["tests"])
            },
            mirrored_g=_known(record["mirrored_g"]),
            by_k=by_k,
            best_k=_best_k(by_k, int(record["elbow"])),
            drift=drift_frame(record["bars_later"], record["drift"]),
            snapshots=snapshots,
            snapshot_dates=bars.index[_recent(settings)][snapshots.ends - 1],
        )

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


def measure_symbol(symbol: str, bars: pd.DataFrame, study: CandleStudySettings) -> Record:
    """The slow part of the study, as arrays that a journal can keep. The bars have every feature on every row."""
    settings = study.rolling(len(bars))
    rows = bar_rows(bars, settings)
    points, (ranges, bodies) = describe_candles(rows, settings).points, _ranges_and_bodies(rows)
    fit = fit_kmeans(points, study.n_clusters, study.seed, _affordable(_STARTS, 2_000_000, len(bars)))
    order = np.lexsort(fit.centroids.T)
    labels, centroids = np.argsort(order)[fit.labels], fit.centroids[order]
    counts = count_pairs(labels[:-1], labels[1:], len(order), len(order))
    tests = (
        matrix_dependence(counts, study.seed),
        size_dependence(labels, ranges, study.seed),
        direction_dependence(labels, bodies, study.seed),
    )
    return {
        "inertia": np.array(fit.inertia),
        "labels": labels,
        "centroids": centroids,
        "counts": counts,
        "tests": np.array([astuple(test) for test in tests], float),
        "mirrored_g": np.array(np.nan if settings.columns else _mirrored_g(bars, labels, centroids, settings)),
        **_measure_rolling(rows[_recent(settings)], settings, study.ks, symbol),
    }


def _measure_rolling(rows: Array, settings: CandleSettings, ks: list[int], symbol: str) -> Record:
    """Score each k, and follow the rolling model at the study's own."""
    candles, own = describe_candles(rows, settings), take_snapshots(rows, settings, symbol)

    def score(k: int) -> dict[str, float]:
        snapshots = own if k == settings.n_clusters else take_snapshots(rows, replace(settings, n_clusters=k), symbol)
        return score_forecasts(snapshots, candles)

    choice = choose_k(candles.points, ks, "elbow", settings.seed, _affordable(_STARTS, 150_000, len(rows)))
    by_k = choice.curve.reindex(ks).join(pd.DataFrame(spread(score, ks, "Trying each k"), ks))
    drift = measure_drift(own, candles.points)
    return {
        "by_k": by_k[_BY_K].to_numpy(),
        "elbow": np.array(choice.k),
        "bars_later": drift.index.to_numpy(),
        "drift": drift.to_numpy(),
        "ends": own.ends,
        "paths": own.centroids,
        "sizes": own.sizes,
        "matrices": own.matrices,
    }


def cluster_names(centroids: Array, sizes: Array, points: Array, settings: CandleSettings) -> list[str]:
    """A name for each centroid among `points`."""
    if settings.columns:
        return feature_names(centroids, points, settings.columns)
    return candle_names(centroids - (settings.features == "ratios"), sizes)


def _affordable(repeats: int, budget_bars: int, n_bars: int) -> int:
    """Fewer repeats on a long history, where each costs more and they differ less."""
    return min(max(budget_bars // n_bars, 3), repeats)


def _recent(settings: CandleSettings) -> slice:
    return slice(-(ROLLING_BARS + settings.window), None)


def _ranges_and_bodies(rows: Array) -> tuple[Array, Array]:
    _, opens, highs, lows, closes = rows.T[:5]
    return np.log(highs / lows), np.log(closes / opens)


def _known(value: Array) -> float | None:
    return None if np.isnan(value) else float(value)


def _best_k(by_k: pd.DataFrame, elbow: int) -> dict[str, int | None]:
    # Log-losses at different k are of different labels. Their gains over the frequencies can be compared.
    gains, silhouettes = by_k["frequencies"] - by_k["matrix"], by_k["silhouette"].dropna()
    return {
        "elbow": elbow,
        "silhouette": int(silhouettes.idxmax()) if len(silhouettes) else None,
        "log_loss": int(gains.idxmax()) if gains.max() > 1e-12 else None,
    }


def _mirrored_g(bars: pd.DataFrame, labels: Array, centroids: Array, settings: CandleSettings) -> float:
    tables, k = [], len(centroids)
    for seed in np.random.default_rng(settings.seed).integers(2**32, size=_affordable(_MIRRORINGS, 200_000, len(bars))):
        points = describe_candles(bar_rows(flip_signs({"": bars}, int(seed))[""], settings), settings).points
        tables.append(count_pairs(labels[:-1], nearest_centroids(points[1:], centroids), k, k))
    return float(g_statistic(np.array(tables)).mean())
