"""Fit chart patterns on early bars, and say whether any of them foretold returns on later ones."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.parallel import workers
from ..base.settings import split_settings
from ..clustering.choice import elbow
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from ..indicators.pattern_model import PERCENTILES, PatternModel
from ..indicators.pattern_settings import DEFAULT_SAMPLES, StudySettings
from ..indicators.windows import separate_occurrences
from .evidence import SIGNIFICANCE
from .histories import History, label_histories, read_histories, require_bar_length, stack_windows
from .outcomes import FEWEST_OCCURRENCES, Outcomes, judge_outcomes
from .pattern_fits import NoiseControl, fit_noise, fit_patterns, inertia_curve
from .result import Result, Table, Verdict, describe_data

OUTCOME_FORMATS = {
    "cluster": "d",
    "horizon": "d",
    "occurrences": ",d",
    **dict.fromkeys(["mean_return", "unconditional", "excess", "low", "high", "joint_low", "joint_high"], "+.2%"),
    "p_value": ".3f",
    "hit_rate": ".0%",
}
MAX_WINDOW_VALUES = 10**9  # the training windows then take 4 GB, and twice that while they are fitted
_MEMBERS = 8  # of each cluster, kept to be drawn
_STRONGEST = 8


@dataclass(frozen=True, repr=False, eq=False)
class PatternStudy(Result):
    """What `pattern_study` found.

    Attributes
    ----------
    model : PatternModel
        What `scan` needs. `model.save(path)` stores it.
    clusters : DataFrame
        By cluster: its `pattern` in words, and its count and share of the training and of the test windows.
        With the control, also the `noise_distance` to the nearest noise centroid, and whether it is `like_noise`.
    members : DataFrame
        A few random test windows of each cluster, or training ones where it has none: `symbol`, last `date`, `row`.
    curve : Series
        The inertia by k, on a sample of the training windows. `elbow` is its bend.
    inertia : float
        The training windows' mean squared distance to their centroids.
    """

    model: PatternModel
    clusters: pd.DataFrame
    members: pd.DataFrame
    curve: pd.Series
    elbow: int
    inertia: float
    noise: NoiseControl | None
    prices: Prices
    notes: list[str]

    @property
    def outcomes(self) -> pd.DataFrame:
        """See `PatternModel.outcomes`."""
        return self.model.outcomes

    @property
    def ranked(self) -> pd.DataFrame:
        """The outcomes by cluster, with its name, from the strongest evidence to the weakest."""
        table = self.outcomes.reset_index("horizon")
        table.insert(0, "pattern", self.clusters["pattern"])
        margin = np.maximum(table["low"], -table["high"]) / (table["high"] - table["low"])
        return table.iloc[np.lexsort((-margin.to_numpy(), table["p_value"].to_numpy()))]

    @property
    def title(self) -> str:
        return f"Patterns in {name_symbols(self.prices)}, tested after {format_date(self.model.train_end)}"

    @property
    def verdicts(self) -> list[Verdict]:
        return [self._foretold(), *([self._unlike_noise()] if self.noise else [])]

    def _foretold(self) -> Verdict:
        question, tested = "Did any pattern foretell returns out of sample?", self.ranked.dropna(subset="p_value")
        if tested.empty:
            reason = f"No pattern came {FEWEST_OCCURRENCES} times, at different dates and with varying returns."
            return Verdict(question, "Unknown", f"{reason} Give more bars or fewer clusters.")
        best, found = tested.iloc[0], tested.index[tested["p_value"] <= SIGNIFICANCE].nunique()
        strongest = (
            f"The strongest was cluster {best.name} ({best['pattern']}): {best['excess']:+.2%} beyond the usual return "
            f"over {best['horizon']} bars, in {best['occurrences']:,} occurrences (p = {best['p_value']:.3f})."
        )
        allowance = f"allowing for the {len(tested):,} tests made"
        if found:
            return Verdict(
                question, "Yes", f"{found} of {len(self.clusters)} did, {allowance}, before costs. {strongest}"
            )
        return Verdict(question, "No", f"None stands out from luck, {allowance}. {strongest}")

    def _unlike_noise(self) -> Verdict:
        k, alike = len(self.clusters), int(self.clusters["like_noise"].sum())
        answer = "No" if k - alike <= max(0.15 * k, 1) else "Partly" if alike > k / 2 else "Yes"
        reason = (
            f"{alike} of {k} have a twin among the patterns of sign-flipped bars, as near as noise is to noise; "
            "chance alone leaves a few without. A shape of its own need not pay."
        )
        return Verdict("Do the shapes differ from those of noise?", answer if k > 2 else "Unknown", reason)

    @property
    def tables(self) -> list[Table]:
        columns = ["pattern", "horizon", "occurrences", "excess", "joint_low", "joint_high", "p_value"]
        return [Table("The strongest out of sample", self.ranked.loc[:, columns].head(_STRONGEST), OUTCOME_FORMATS)]

    def _facts(self) -> dict[str, Any]:
        return {
            "n_clusters": len(self.clusters),
            "inertia": self.inertia,
            "elbow": self.elbow,
            "train_end": self.model.train_end,
            "test_end": self.model.test_end,
            "windows": {period: self.clusters[period].sum() for period in ("train", "test")},
            "clusters": self.clusters.to_dict("index"),
            "outcomes": self.outcomes.reset_index().to_dict("records"),
            "settings": asdict(self.model.settings),
            "data": describe_data(self.prices),
        }


def pattern_study(
    source: Source = DEFAULT_SAMPLES,
    *,
    start: DateLike = None,
    end: DateLike = None,
    split: DateLike = None,
    jobs: int | None = None,
    **settings: Any,
) -> PatternStudy:
    """Cluster all symbols' windows up to a date, and measure what followed each pattern after it.

    Parameters
    ----------
    source, start, end
        As for `load_prices`.
    split : str or date, optional
        The last date of training. No window or return crosses it. By default `test_share` sets it.
    jobs : int, optional
        How many cores to use. By default, all.
    **settings
        Any field of `StudySettings`, such as `n_clusters`, `length` or `horizons`.
    """
    (chosen,) = split_settings(settings, StudySettings)
    loaded = load_prices(source, start, end)
    histories, notes = read_histories(loaded, chosen)
    prices, (first_symbol, first) = loaded.only(histories), next(iter(histories.items()))
    require_bar_length(histories, first.bar_days, first_symbol)
    train_end = _last_training_date(prices, split, chosen.test_share)
    cuts = {symbol: history.rows_to(train_end) for symbol, history in histories.items()}
    train = {symbol: histories[symbol].ends(chosen.length, 0, cut, chosen.step) for symbol, cut in cuts.items()}
    test = {symbol: histories[symbol].ends(chosen.length, cut) for symbol, cut in cuts.items()}
    train, test = ({symbol: rows for symbol, rows in ends.items() if len(rows)} for ends in (train, test))
    _require_windows(sum(map(len, train.values())), len(test), chosen, train_end)

    with workers(jobs):
        windows = stack_windows(histories, train, chosen)
        curve = inertia_curve(windows, chosen)
        bend = elbow(curve.index, curve)
        chosen = replace(chosen, n_clusters=bend) if chosen.n_clusters == "elbow" else chosen
        fit, k = fit_patterns(windows, chosen, jobs, "patterns"), int(chosen.n_clusters)
        del windows
        found = label_histories(histories, test, fit.centroids, chosen)
        early = {symbol: prices[symbol].iloc[: cuts[symbol]] for symbol in train}
        noise = fit_noise(early, train, fit.centroids, chosen, jobs) if chosen.control else None
    labels, distances = (np.concatenate(parts) for parts in zip(*found.values()))
    outcomes = {
        horizon: judge_outcomes(_outcomes(histories, test, found, horizon), k, len(chosen.horizons), chosen.seed)
        for horizon in chosen.horizons
    }
    model = PatternModel(
        chosen,
        fit.centroids,
        pd.concat(outcomes, names=["horizon"]),
        np.quantile(distances, PERCENTILES),
        train_end,
        max(bars.index[-1] for bars in prices.values()),
        first.bar_days,
        tuple(test),
    )
    clusters = pd.DataFrame({"pattern": model.names}, pd.RangeIndex(k, name="cluster"))
    for period, each in (("train", fit.labels), ("test", labels)):
        clusters[period] = np.bincount(each, minlength=k)
        clusters[f"{period}_share"] = clusters[period] / len(each)
    if noise:
        clusters = clusters.assign(noise_distance=noise.distances, like_noise=noise.distances <= noise.limit)
    if empty := int((clusters["train"] == 0).sum()):
        notes.append(f"The training windows have only {k - empty} distinct shapes, so {empty} clusters are empty.")
    late, trained = (_draw_members(histories, *each, chosen.seed) for each in ((test, labels), (train, fit.labels)))
    members = pd.concat([late, trained[~trained.index.isin(late.index)]]).sort_index(kind="stable")
    return PatternStudy(model, clusters, members, curve, bend, fit.inertia, noise, prices, [*notes, *prices.notes])


def _last_training_date(prices: Prices, split: DateLike, test_share: float) -> pd.Timestamp:
    if split is not None:
        try:
            return max(bars.index[-1] for bars in load_prices(prices, end=split).values())
        except KbarsError as error:
            raise KbarsError(f"split must be a date after the first bar, such as 2015-12-31, not {split!r}.") from error
    dates = np.sort(np.concatenate([bars.index.to_numpy("datetime64[us]") for bars in prices.values()]))
    return pd.to_datetime(dates[int((1 - test_share) * (len(dates) - 1))])


def _require_windows(train: int, test: int, settings: StudySettings, train_end: pd.Timestamp) -> None:
    date, wanted = format_date(train_end), 1 if settings.n_clusters == "elbow" else int(settings.n_clusters)
    if train < wanted:
        raise KbarsError(
            f"There are only {train:,} training windows up to {date}, for {wanted} clusters. "
            "Give more bars, a later split, a smaller step or fewer clusters."
        )
    if not test:
        raise KbarsError(f"No symbol has {settings.length} bars after {date} to test on. Give an earlier split.")
    if train * settings.length * settings.n_channels > MAX_WINDOW_VALUES:
        raise KbarsError(f"{train:,} training windows are too many to hold. Use a larger step.")


def _outcomes(
    histories: Mapping[str, History], test: Mapping[str, Array], found: Mapping[str, tuple[Array, Array]], horizon: int
) -> Outcomes:
    columns, last_days = [], []
    for symbol, (labels, _) in found.items():
        history = histories[symbol]
        returns = history.returns(test[symbol], horizon)
        known = ~np.isnan(returns)
        ends, labels = test[symbol][known], labels[known]
        columns.append((history.days[ends], labels, returns[known], separate_occurrences(ends, labels, horizon)))
        last_days.append(history.days[ends + horizon])
    days, labels, returns, counted = map(np.concatenate, zip(*columns))
    # Symbols with different hours or holidays put more dates than bars within one outcome.
    dates = np.unique(days)
    spans = dates.searchsorted(np.concatenate(last_days)) - dates.searchsorted(days)
    return Outcomes(days, labels, returns, counted, max(float(np.median(spans)), horizon) if len(days) else horizon)


def _draw_members(
    histories: Mapping[str, History], ends: Mapping[str, Array], labels: Array, seed: int
) -> pd.DataFrame:
    owners = np.repeat(np.arange(len(ends)), [len(rows) for rows in ends.values()])
    every = pd.DataFrame({"cluster": labels, "symbol": owners, "row": np.concatenate(list(ends.values()))})
    drawn = every.sample(frac=1, random_state=seed).groupby("cluster").head(_MEMBERS).set_index("cluster")
    symbols = np.array(list(ends), object)[drawn["symbol"]]
    return drawn.assign(symbol=symbols, date=[histories[name].dates[row] for name, row in zip(symbols, drawn["row"])])
