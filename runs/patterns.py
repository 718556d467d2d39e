"""Fit chart patterns on early bars, and say whether any of them foretold returns on later ones."""

from collections.abc import Mapping
from dataclasses import asdict, dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.parallel import workers
from ..base.settings import split_settings
from ..data.load import DateLike, Source, load_prices
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from ..indicators.pattern_model import PatternModel
from ..indicators.pattern_settings import DEFAULT_SAMPLES, PatternStudySettings
from .evidence import SIGNIFICANCE
from .histories import Ends, SymbolBars, list_windows, read_histories
from .outcomes import FEWEST_OCCURRENCES, OUTCOME_FORMATS
from .pattern_fits import Fitted, NoiseControl, find_elbow, fit_model, fit_noise
from .pattern_periods import split_periods
from .result import Result, Table, Verdict, describe_data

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
        Any field of `PatternStudySettings`, such as `n_clusters`, `length` or `horizons`.
    """
    (chosen,) = split_settings(settings, PatternStudySettings)
    loaded = load_prices(source, start, end)
    histories, notes = read_histories(loaded, chosen)
    prices = loaded.only(histories)
    periods = split_periods(prices, histories, split, chosen)
    with workers(jobs):
        bend, curve = find_elbow(histories, periods.train, chosen)
        chosen = replace(chosen, n_clusters=bend) if chosen.n_clusters == "elbow" else chosen
        fitted = fit_model(histories, periods, chosen, jobs)
        noise = fit_noise(prices, periods, fitted.model, jobs) if chosen.control else None
    clusters = _describe_clusters(fitted, noise)
    if empty := int((clusters["train"] == 0).sum()):
        shapes = len(clusters) - empty
        notes.append(f"The training windows have only {shapes} distinct shapes, so {empty} clusters are empty.")
    tested = _draw_members(histories, periods.test, fitted.test_labels, chosen.seed)
    trained = _draw_members(histories, periods.train, fitted.train_labels, chosen.seed)
    members = pd.concat([tested, trained[~trained.index.isin(tested.index)]]).sort_index(kind="stable")
    notes += prices.notes
    return PatternStudy(fitted.model, clusters, members, curve, bend, fitted.inertia, noise, prices, notes)


def _describe_clusters(fitted: Fitted, noise: NoiseControl | None) -> pd.DataFrame:
    clusters = pd.DataFrame({"pattern": fitted.model.names}).rename_axis("cluster")
    for period, labels in (("train", fitted.train_labels), ("test", fitted.test_labels)):
        clusters[period] = np.bincount(labels, minlength=len(clusters))
        clusters[f"{period}_share"] = clusters[period] / len(labels)
    if noise is None:
        return clusters
    return clusters.assign(noise_distance=noise.distances, like_noise=noise.distances <= noise.limit)


def _draw_members(histories: Mapping[str, SymbolBars], ends: Ends, labels: Array, seed: int) -> pd.DataFrame:
    owners, rows = list_windows(ends)
    every = pd.DataFrame({"cluster": labels, "symbol": owners, "row": rows})
    drawn = every.sample(frac=1, random_state=seed).groupby("cluster").head(_MEMBERS).set_index("cluster")
    symbols = np.array(list(ends), object)[drawn["symbol"]]
    return drawn.assign(symbol=symbols, date=[histories[name].dates[row] for name, row in zip(symbols, drawn["row"])])
