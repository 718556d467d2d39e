"""What a walk-forward found, and the verdict on the whole search."""

from dataclasses import dataclass, field
from typing import Any, NamedTuple

import pandas as pd

from ..base.arrays import Array
from ..data.prices import Prices, name_symbols
from ..data.timing import format_date
from .engine import Run
from .evidence import FEWEST_PLACEBOS, SIGNIFICANCE
from .grid import Grid
from .metrics import METRIC_FORMATS
from .result import Result, Table, Verdict, describe_data
from .search import Family
from .verdicts import SHARPE_MARGIN, few, leads, too_short


@dataclass(frozen=True)
class SearchEvidence:
    """How far a whole search can be trusted. A figure is None if there is too little to compute it from.

    Where symbols are searched one by one, the Sharpe ratios here are their average, weighted by bars traded.

    Attributes
    ----------
    sharpe, benchmark_sharpe : float
        Of the joined test spans, after costs.
    p_value : float or None
        The rank of `sharpe` among `placebo_sharpes`, each of which comes from a whole search of its own.
    deflated_sharpe, spa_p_value : float or None
        Of the setting that was best over the test spans in hindsight, on its returns beyond a holding of
        the benchmark with the same beta: the probability that it has a true edge, and Hansen's p-value.
    pbo : float or None
        The probability of backtest overfitting. Noise gives 0.5 on average.
    tuning_p_value : float or None
        How often luck would put the tuned run's Sharpe ratio so far above the untuned one's.
    by_seed, by_cost : Series
        `sharpe` when the whole search is run with another seed, or at another commission.
    """

    sharpe: float
    benchmark_sharpe: float
    p_value: float | None
    deflated_sharpe: float | None
    pbo: float | None
    spa_p_value: float | None
    tuning_p_value: float | None
    placebo_sharpes: Array = field(repr=False)
    by_seed: pd.Series = field(repr=False)
    by_cost: pd.Series = field(repr=False)


class Check(NamedTuple):
    """One test of the search. `passed` is None if it could not be made."""

    name: str
    found: str
    needs: str
    passed: bool | None


@dataclass(frozen=True, repr=False, eq=False)
class WalkForwardResult(Result):
    """What `walk_forward` found. Every figure covers the test spans alone, unless it is named for training.

    Attributes
    ----------
    run : Run
        The joined test spans as backtrader traded them.
    metrics, equity, returns : DataFrame
        For that run as `strategy`, and from the ledger for `untuned`, `no_clusters` and `buy_and_hold`.
    folds : DataFrame
        Each fold's dates, the `setting` that most symbols chose, their `share`, and the mean Sharpe ratio
        of the choices in training and in test. A `setting` is a place in `grid.settings` and `by_setting`.
    choices : DataFrame
        The same for each fold and symbol.
    by_setting : DataFrame
        How often each was `chosen`, its mean Sharpe ratio by fold, and its `sharpe` had it been held throughout,
        beside the `benchmark_sharpe`. For these two, symbols that were searched apart are equally weighted on each bar.
    by_symbol : DataFrame
        Each symbol in an account of its own. A strategy that trades all symbols as one has one row.
    """

    family: Family
    grid: Grid
    run: Run
    metrics: pd.DataFrame
    equity: pd.DataFrame
    returns: pd.DataFrame
    folds: pd.DataFrame
    choices: pd.DataFrame
    by_setting: pd.DataFrame
    by_symbol: pd.DataFrame
    evidence: SearchEvidence
    prices: Prices
    periods_per_year: float
    settings: dict[str, Any]
    notes: list[str]

    @property
    def fills(self) -> pd.DataFrame:
        """The strategy's filled orders, switches included."""
        return self.run.fills

    @property
    def run_names(self) -> dict[str, str]:
        """What people call each column of `equity`."""
        return dict(zip(self.equity, ("Tuned", "Untuned", self.family.control_name, self.family.benchmark_name)))

    @property
    def title(self) -> str:
        first, last = map(format_date, self.equity.index[[0, -1]])
        return f"Walk-forward of {name_symbols(self.prices)}, {first} to {last}"

    @property
    def checks(self) -> dict[str, Check]:
        """Each test of the search, with what it found and what it needs."""
        evidence, sharpes, seeds = self.evidence, self.metrics["sharpe"], self.evidence.by_seed

        def against(run: str) -> Check:
            ours, theirs = sharpes["strategy"], sharpes[run]
            name = f"Sharpe ratio against {self.run_names[run].lower()}"
            return Check(name, f"{ours:.2f}", f"over {theirs:.2f} + {SHARPE_MARGIN}", leads(ours, theirs))

        def bounded(name: str, value: float | None, limit: float, at_most: bool = True) -> Check:
            needs = f"{limit:g} or {'less' if at_most else 'more'}"
            if value is None:
                return Check(name, "-", needs, None)
            return Check(name, f"{value:.3f}", needs, value <= limit if at_most else value >= limit)

        return {
            **{run: against(run) for run in ("buy_and_hold", "no_clusters", "untuned")},
            "p_value": bounded(f"p-value against {self.family.placebo_name}", evidence.p_value, SIGNIFICANCE),
            "deflated_sharpe": bounded("Deflated Sharpe ratio", evidence.deflated_sharpe, 1 - SIGNIFICANCE, False),
            "spa": bounded("SPA p-value", evidence.spa_p_value, SIGNIFICANCE),
            "pbo": bounded("Probability of backtest overfitting", evidence.pbo, 0.25),
            "seeds": Check(
                "Sharpe ratio by seed" + ", average symbol" * (len(self.by_symbol) > 1),
                f"{seeds.min():.2f} to {seeds.max():.2f}",
                f"all over {evidence.benchmark_sharpe:.2f} + {SHARPE_MARGIN}",
                leads(seeds.min(), evidence.benchmark_sharpe) if len(seeds) > 1 else None,
            ),
        }

    @property
    def verdicts(self) -> list[Verdict]:
        return [too_short(each.question, self.run) or each for each in (self._whole_search(), self._tuning())]

    def _whole_search(self) -> Verdict:
        """No unless the clusters beat their placebos and the control; Yes only if the rest agrees."""
        question, checks = "Did an edge survive the whole search?", self.checks
        sharpes, names, placebos = self.metrics["sharpe"], self.run_names, len(self.evidence.placebo_sharpes)
        earned = (
            f"Out of sample and after costs its Sharpe ratio was {sharpes['strategy']:.2f}, against "
            f"{sharpes['buy_and_hold']:.2f} for “{names['buy_and_hold']}” and {sharpes['no_clusters']:.2f} for "
            f"“{names['no_clusters']}”."
        )
        if (p_value := self.evidence.p_value) is None:
            needs = f"The test needs {FEWEST_PLACEBOS} placebos, and {placebos} were run."
            return Verdict(question, "Unknown", f"{needs} {earned}")
        matched = round(p_value * (placebos + 1)) - 1
        luck = f"searches with {self.family.placebo_name} did as well (p = {p_value:.3f})"
        if not checks["p_value"].passed:
            reason = f"{matched:,} of {placebos:,} {luck}, so there is no sign that the clusters earned anything."
            return Verdict(question, "No", f"{reason} {earned}")
        luck = f"{few(matched, placebos)} {luck}"
        if not checks["no_clusters"].passed:
            return Verdict(question, "No", f"{luck}, but the same search did as well without clusters. {earned}")
        doubts = {
            "it did not beat the benchmark": not checks["buy_and_hold"].passed,
            "neither the deflated Sharpe ratio nor the SPA test confirms it": not (
                checks["deflated_sharpe"].passed or checks["spa"].passed
            ),
            "with some seeds it does not beat the benchmark": checks["buy_and_hold"].passed
            and checks["seeds"].passed is False,
        }
        if raised := [doubt for doubt, holds in doubts.items() if holds]:
            return Verdict(question, "Partly", f"{luck}, but {', and '.join(raised)}. {earned}")
        return Verdict(question, "Yes", f"{luck}, and the other tests agree. {earned}")

    def _tuning(self) -> Verdict:
        """Yes only if the tuned run is ahead by more than luck explains."""
        question = "Did tuning help beyond luck?"
        sharpes, p_value = self.metrics["sharpe"], self.evidence.tuning_p_value
        if len(self.grid.settings) == 1:
            return Verdict(question, "Unknown", "The grid has one setting, so there was nothing to choose.")
        reason = (
            f"The Sharpe ratio was {sharpes['strategy']:.2f} tuned and {sharpes['untuned']:.2f} untuned "
            f"({self.grid.label(self.grid.untuned)})."
        )
        ahead = self.checks["untuned"].passed
        if ahead and p_value is not None:
            reason += f" Luck gives such a lead with probability {p_value:.3f}."
        train, test = self.choices["train_sharpe"].mean(), self.choices["test_sharpe"].mean()
        if pd.notna(test):
            reason += f" The choices averaged {train:.2f} in training and {test:.2f} in the spans that followed."
        return Verdict(question, "Yes" if ahead and p_value is not None and p_value <= SIGNIFICANCE else "No", reason)

    @property
    def tables(self) -> list[Table]:
        rows = {
            check.name: (check.found, check.needs, {True: "pass", False: "fail", None: "-"}[check.passed])
            for check in self.checks.values()
        }
        checks = pd.DataFrame.from_dict(rows, orient="index", columns=["found", "needs", "result"])
        tables = [
            Table("Out of sample, after costs", self.metrics.rename(self.run_names), METRIC_FORMATS),
            Table("Checks", checks.rename_axis("check")),
        ]
        if len(self.by_symbol) > 1:
            tables.insert(0, self.symbol_table())
        return tables

    def symbol_table(self, *more: str) -> Table:
        """Each symbol's Sharpe ratio in every run, and any `more` columns of `by_symbol`."""
        frame = self.by_symbol.rename(columns={**self.run_names, "sharpe": "Tuned Sharpe"})
        sharpes = ["Tuned Sharpe", *list(self.run_names.values())[1:]]
        formats = {**dict.fromkeys(sharpes, ".2f"), "cagr": ",.1%", "p_value": ".3f"}
        return Table("By symbol", frame.loc[:, [*formats, *more]], formats)

    def _facts(self) -> dict[str, Any]:
        evidence, grid = self.evidence, self.grid

        def with_params(frame: pd.DataFrame) -> list[dict[str, Any]]:
            rows = frame.reset_index().to_dict("records")
            return [{**row, "params": grid.params(row["setting"])} for row in rows]

        return {
            "start": self.equity.index[0],
            "end": self.equity.index[-1],
            "periods_per_year": self.periods_per_year,
            **self.metrics.to_dict("index"),
            "orders": self.run.orders,
            "evidence": {
                "p_value": evidence.p_value,
                "placebos": len(evidence.placebo_sharpes),
                "deflated_sharpe": evidence.deflated_sharpe,
                "pbo": evidence.pbo,
                "spa_p_value": evidence.spa_p_value,
                "tuning_p_value": evidence.tuning_p_value,
                "sharpe_by_seed": evidence.by_seed.to_dict(),
                "sharpe_by_cost_bps": evidence.by_cost.to_dict(),
            },
            "folds": with_params(self.folds),
            "grid": grid.axes,
            "untuned_params": grid.params(grid.untuned),
            "by_setting": with_params(self.by_setting),
            "by_symbol": self.by_symbol.to_dict("index"),
            "settings": self.settings,
            "data": describe_data(self.prices),
        }
