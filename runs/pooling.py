"""Bring the searches of one or many baskets together."""

from collections.abc import Iterable
from dataclasses import dataclass

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..strategies.market import Market, Slices, Targets
from .journal import Record
from .metrics import METRIC_FORMATS, sharpe
from .selection import NO_CHOICE
from .tuning import RUNS, SearchPlan


@dataclass(frozen=True)
class Pool:
    """What `tune` found in each basket, by name, and the dates of that basket's steps."""

    plan: SearchPlan
    records: dict[str, Record]
    dates: dict[str, pd.DatetimeIndex]

    def targets(self, run: str, market: Market) -> Targets:
        """One of `RUNS` for the whole account. Symbols that were searched apart get equal slices."""
        if len(self.records) == 1:
            (record,) = self.records.values()
            equal_slices = bool(record["equal_slices"][RUNS.index(run)])
            return Targets(record[f"{run}_steps"], record[f"{run}_weights"], equal_slices)
        dates = [self.dates[name][record[f"{run}_steps"]] for name, record in self.records.items()]
        return Slices(market, dates).targets([record[f"{run}_weights"][:, 0] for record in self.records.values()])

    def average(self, field: str) -> Array:
        """Scores averaged over the baskets, each in proportion to the bars that it traded."""
        bars = np.array([max(len(record["excess_returns"]), 1) for record in self.records.values()])
        return np.asarray(sum(record[field] * share for record, share in zip(self.records.values(), bars / bars.sum())))

    def excess_returns(self, dates: pd.DatetimeIndex) -> Array:
        """Shape (dates, settings + 1): each setting, then the benchmark, averaged over the symbols with a bar."""
        total, count = np.zeros((len(dates), len(self.plan.grid.settings) + 1)), np.zeros((len(dates), 1))
        for name, record in self.records.items():
            own, returns = self.dates[name].to_numpy(), record["excess_returns"]
            steps = dates.to_numpy().searchsorted(own[len(own) - len(returns) :])
            total[steps] += returns
            count[steps] += 1
        return total / np.maximum(count, 1)

    def choices(self) -> pd.DataFrame:
        """For each fold and basket: the `setting` chosen, and its Sharpe ratio in training and then as traded."""
        frames = {}
        for name, record in self.records.items():
            folds = np.flatnonzero(record["choices"] != NO_CHOICE)
            chosen = record["choices"][folds]
            columns = {
                "setting": chosen,
                "train_sharpe": _finite(record["train_sharpes"][folds, chosen]),
                "test_sharpe": _finite(record["fold_sharpes"][folds]),
            }
            frames[name] = pd.DataFrame(columns, pd.Index(folds + 1, name="fold"))
        return pd.concat(frames, names=["symbol"]).reset_index("symbol").sort_index(kind="stable")

    def folds(self, choices: pd.DataFrame) -> pd.DataFrame:
        """The folds that were traded, each with the `setting` that most symbols chose and the `share` that did."""
        votes = pd.crosstab(choices.index, choices["setting"].to_numpy())
        found = choices.groupby("fold")[["train_sharpe", "test_sharpe"]].mean()
        found = found.assign(setting=votes.idxmax(axis=1), share=votes.max(axis=1) / votes.sum(axis=1))
        return self.plan.folds.frame(self.plan.dates).join(found, how="inner")

    def by_setting(self, choices: pd.DataFrame, excess_returns: Array, periods_per_year: float) -> pd.DataFrame:
        """Each setting's `chosen` share of choices, and its Sharpe ratios: mean by fold, and over all test spans."""
        grid = self.plan.grid
        places = pd.RangeIndex(len(grid.settings), name="setting")
        columns = {
            "name": [grid.label(place) for place in places],
            "chosen": np.bincount(choices["setting"], minlength=len(places)) / len(choices),
            "train_sharpe": self._mean_by_setting("train_sharpes"),
            "test_sharpe": self._mean_by_setting("test_sharpes"),
            "sharpe": sharpe(excess_returns[:, :-1].T, periods_per_year),
            "benchmark_sharpe": float(sharpe(excess_returns[:, -1], periods_per_year)),
        }
        return pd.DataFrame(columns, places)

    def by_symbol(self, p_values: Iterable[float | None]) -> pd.DataFrame:
        """Each basket traded alone: its metrics, the other runs' Sharpe ratios, and its most frequent choice."""
        rows = {}
        for (name, record), p_value in zip(self.records.items(), p_values):
            chosen = record["choices"][record["choices"] != NO_CHOICE]
            scores = pd.DataFrame(record["metrics"], list(RUNS), list(METRIC_FORMATS))
            rows[name] = {
                **scores.loc["strategy"],
                **scores["sharpe"].drop("strategy"),
                "p_value": np.nan if p_value is None else p_value,
                "folds": len(chosen),
                "usual_choice": self.plan.grid.label(int(np.bincount(chosen).argmax())),
            }
        return pd.DataFrame.from_dict(rows, orient="index").rename_axis("symbol")

    def _mean_by_setting(self, field: str) -> Array:
        traded = [record[field][record["choices"] != NO_CHOICE] for record in self.records.values()]
        return pd.DataFrame(_finite(np.concatenate(traded))).mean().to_numpy()


def _finite(sharpes: Array) -> Array:
    return np.where(np.isfinite(sharpes), sharpes, np.nan)
