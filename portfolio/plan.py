"""Every rebalance of a whole history, worked out once for all the draws and methods that share it."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.parallel import within_task
from ..base.progress import track
from ..data.timing import dates_of
from .facts import Facts
from .history import History
from .rebalancing import Rebalance, Screen, Universe, cluster_universe, period_of
from .settings import PortfolioSettings

Holdings = list[tuple[Array, Array]]  # for each rebalance, columns and weights of shape (draws, names)


@dataclass(frozen=True)
class Plan:
    """One method's clusters at each of `steps`; None where no asset was eligible and the account holds cash."""

    steps: Array
    dates: pd.DatetimeIndex
    rebalances: list[Rebalance | None]

    def draw(self, draws: Array, history: History, exposure: float) -> Holdings:
        """What each of the numbered `draws` holds after each rebalance."""
        nothing = np.empty((len(draws), 0), int), np.empty((len(draws), 0))
        holdings = [nothing]
        for each in self.rebalances:
            holdings.append(each.draw(holdings[-1][0], draws, history, exposure) if each else nothing)
        return holdings[1:]

    def under(self, settings: PortfolioSettings) -> "Plan":
        """The same clusters, to be drawn from with other quotas, weights or lots."""
        return replace(self, rebalances=[each and replace(each, settings=settings) for each in self.rebalances])

    def by_lot(self) -> "Plan":
        """The same clusters without any score, which would make all draws one portfolio."""
        unranked = [each and replace(each, ranks=np.zeros_like(each.ranks)) for each in self.rebalances]
        return replace(self, rebalances=unranked)

    def equal_weights(self, n_symbols: int) -> Array:
        """Weights of shape (rebalances, symbols) that hold all of each universe equally."""
        weights = np.zeros((len(self.steps), n_symbols))
        for row, each in enumerate(self.rebalances):
            if each:
                weights[row, each.universe.columns] = 1 / len(each.universe.columns)
        return weights

    def stability(self) -> Array:
        """The adjusted Rand index of each rebalance's clusters against the last's, on the assets in both."""
        scores = np.full(len(self.steps), np.nan)
        for row, (old, new) in enumerate(zip(self.rebalances, self.rebalances[1:]), 1):
            if old and new:
                _, before, after = np.intersect1d(old.universe.columns, new.universe.columns, return_indices=True)
                scores[row] = adjusted_rand(old.labels[before], new.labels[after])
        return scores


def adjusted_rand(first: Array, second: Array) -> float:
    """1 for two labellings that group alike, and about 0 for unrelated ones. NaN for under two assets."""

    def pairs(labels: Array) -> float:
        sizes = np.bincount(labels)
        return float(sizes @ (sizes - 1))

    if len(first) < 2:
        return np.nan
    one, other, both = pairs(first), pairs(second), pairs(first * (second.max() + 1) + second)
    expected, most = one * other / (len(first) * (len(first) - 1)), (one + other) / 2
    return (both - expected) / (most - expected) if most > expected else 1.0


def weight_rows(holdings: Holdings, draw: int, columns: Array) -> Array:
    """One draw's weights, of shape (rebalances, columns). `columns` ascend, and have all that it holds."""
    weights = np.zeros((len(holdings), len(columns)))
    for row, (picks, shares) in enumerate(holdings):
        weights[row, columns.searchsorted(picks[draw])] = shares[draw]
    return weights


def for_method(settings: PortfolioSettings, method: str) -> PortfolioSettings:
    """The same size, weights and turnover rule, with another way to group, and picks by lot."""
    return replace(settings, features=method, pick="random")


def universes(history: History, screen: Screen, rebalance: str | int, shown: bool = False) -> Iterator[tuple[int, Any]]:
    """Each scheduled step from the first that has a universe, with what `Screen.universe` found there."""
    periods = [period_of(day, step, rebalance) for step, day in enumerate(history.days.tolist())]
    steps, started = np.flatnonzero(np.diff(periods, prepend=-1)).tolist(), False
    for step in track(steps, "Clustering") if shown else steps:
        found = screen.universe(history, float(history.days[step]))
        if started := started or found is not None:
            yield step, found
    screen.finish()
    if not started:
        raise KbarsError(f"{screen.obstacle} Give more history, or rebalance more often.")


def make_plans(
    history: History, screen: Screen, methods: Mapping[str, PortfolioSettings], sectors: Facts | None = None
) -> dict[str, Plan]:
    """A plan for each of `methods`, on the universes that `screen` finds for the first.

    `sectors` serve the method "sector" where the screen's own may not: undated or later ones are used too.
    """
    steps, rebalances = [], {name: [] for name in methods}
    for step, found in universes(history, screen, next(iter(methods.values())).rebalance, shown=not within_task()):
        steps.append(step)
        for name, settings in methods.items():
            if found is None:
                rebalances[name].append(None)
                continue
            universe, returns = found
            if name == "sector" and sectors is not None:
                universe = _with_sectors(universe, sectors)
            rebalances[name].append(cluster_universe(universe, returns, settings))
    return {name: Plan(np.array(steps), dates_of(history.days[steps]), rebalances[name]) for name in methods}


def _with_sectors(universe: Universe, sectors: Facts) -> Universe:
    known, _ = sectors.best_known(dates_of(np.array([universe.day]))[0])
    return replace(universe, table=universe.table.assign(sector=known["sector"].to_numpy()[universe.columns]))
