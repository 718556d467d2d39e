"""A rebalance: who is eligible on the day, their clusters, and what each draw then holds.

The backtrader strategy and the study's thousands of draws both run these steps, and nothing else decides.
"""

import datetime
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..data.timing import dates_of, format_date
from .correlation import FACTOR_PREFIX, factor_correlations
from .facts import Facts
from .features import measured_table, reasons_to_leave_out
from .grouping import Grouping, group_assets, reasons_to_set_aside
from .history import History
from .names import name_clusters
from .picking import pick_names, preference
from .settings import UNCLUSTERED, PortfolioSettings
from .weighting import weigh

_MONTHS = {"monthly": 1, "quarterly": 3, "half-yearly": 6, "yearly": 12}


def period_of(day: float, step: int, rebalance: str | int) -> int:
    """A number that changes on each bar that starts a period. It needs no later bar, so is known at that close."""
    if not isinstance(rebalance, str):
        return step // rebalance
    if rebalance == "weekly":
        return (int(day) - 1) // 7
    date = datetime.date.fromordinal(int(day))
    return (12 * date.year + date.month - 1) // _MONTHS[rebalance]


@dataclass(frozen=True)
class Universe:
    """The assets that may be held on `day`, in order of symbol.

    Attributes
    ----------
    columns : ndarray of shape (assets,)
        Their places among all the symbols.
    table : DataFrame
        Their features, by symbol.
    newcomers : ndarray
        The rows of those that were not eligible at the rebalance before.
    priced, members : int
        How many of the index's members had a recent price, and how many it had; None without membership.
    """

    day: float
    columns: Array
    table: pd.DataFrame
    newcomers: Array
    priced: int
    members: int | None


@dataclass(frozen=True)
class Rebalance:
    """One day's clusters, from which any number of draws pick.

    Attributes
    ----------
    labels, ranks, volatility : ndarray of shape (assets,)
        For each asset of the universe: its cluster, its place in the queue for that cluster's quota, and
        its yearly volatility.
    """

    universe: Universe
    settings: PortfolioSettings
    labels: Array
    ranks: Array
    volatility: Array
    grouping: Grouping | None

    @property
    def names(self) -> list[str]:
        """What each cluster is called."""
        table, method = self.universe.table, self.settings.method
        if self.grouping is not None:
            features = [FACTOR_PREFIX] if method == "correlation" else self.settings.features
            return name_clusters(table, features, self.grouping)
        return list(_sectors(table)[1]) if method == "sector" else ["all"]

    def draw(self, held: Array, draws: Array, history: History, exposure: float) -> tuple[Array, Array]:
        """What each draw holds from now: columns of `history` and their weights, both of shape (draws, names).

        `held` is the first of those from the last rebalance. Draw 0 is the strategy's own. `history` may run
        past the day, but is not read there. The weights share out `exposure`.
        """
        settings, day, columns = self.settings, self.universe.day, self.universe.columns
        rows = np.full(len(history.symbols), -1)
        rows[columns] = np.arange(len(columns)) if settings.keep_holdings else -1
        key = _key_of_lots(settings.seed, day)
        picks = pick_names(self.labels, self.ranks, rows[held], settings, key, draws, self.universe.newcomers)
        window = history.window(day, settings.lookback_years)
        weights = weigh(picks, self.labels, self.volatility, settings, lambda own: window.only(columns[own]))
        return columns[picks], weights * exposure


def _key_of_lots(seed: int, day: float) -> int:
    """Different at each rebalance. A daily bar has the same key whether its feed stamps it at 00:00 or at 24:00."""
    second = round(day % 1 * 86_400) % 86_400
    return (second << 44) ^ (int(seed) << 24) ^ int(day)


class Screen:
    """Finds the universe on each day that it is asked about, in order, from what was known at that close."""

    def __init__(
        self, symbols: Sequence[str], settings: PortfolioSettings, fundamentals: Any = None, membership: Any = None
    ) -> None:
        self.facts = Facts(symbols, fundamentals, membership, settings.fundamentals_used)
        self._settings, self._order = settings, np.argsort(np.array(symbols, str), kind="stable")
        self._started, self._refusal, self._eligible = False, "", np.empty(0, int)
        self.obstacle = "There are no bars."  # why the last day that had no universe had none
        self.facts.require_dated()

    def universe(self, history: History, day: float) -> tuple[Universe, Array] | None:
        """The universe and its returns over the look-back, or None if no asset is eligible."""
        settings, date = self._settings, dates_of(np.array([day]))[0]
        self._refusal = self.facts.refusal(date)
        if self._refusal:
            if self._started:
                raise KbarsError(self._refusal)
            return None
        window = history.window(day, settings.lookback_years)
        measures = window.measure()
        table = measured_table(window, measures, self.facts.known_then(date))
        years = min(settings.min_history_years, settings.lookback_years / 2)
        reasons = reasons_to_leave_out(table, measures, settings.features, years)
        reasons = np.where(reasons == "", reasons_to_set_aside(table, settings), reasons)
        priced, (listed, members) = measures.priced(day), self.facts.members(date)
        reasons[~priced], reasons[~listed] = "it has no recent price", "it is not in the index"
        columns = self._order[reasons[self._order] == ""]
        newcomers, self._eligible = np.flatnonzero(~np.isin(columns, self._eligible)), columns
        if not len(columns):
            best = int(np.argmax(measures.bars * listed))
            self.obstacle = (
                f"No asset was eligible on {format_date(date)}, the last day to rebalance. "
                f"{history.symbols[best]}, for one: {reasons[best]}."
            )
            return None
        self._started = True
        universe = Universe(day, columns, table.iloc[columns], newcomers, int((priced & listed).sum()), members)
        return universe, measures.returns.take(columns, axis=1)

    def finish(self) -> None:
        """Refuse a run that never started because none of its fundamentals could be used."""
        if not self._started and self._refusal:
            raise KbarsError(self._refusal)


def cluster_universe(universe: Universe, returns: Array, settings: PortfolioSettings) -> Rebalance:
    """Group the universe as `settings` say."""
    table, grouping = universe.table, None
    if settings.method in UNCLUSTERED:
        labels = _sectors(table)[0] if settings.method == "sector" else np.zeros(len(table), int)
        distances = np.zeros(len(table))
    else:
        if settings.method == "correlation":
            values = factor_correlations(returns)
            names = [FACTOR_PREFIX] * values.shape[1]
        else:
            values, names = np.column_stack([table[name] for name in settings.features]), settings.features
        grouping = group_assets(values, names, settings, clip=True)
        labels, distances = grouping.labels, grouping.distances
    ranks = preference(table, distances, settings.pick)
    return Rebalance(universe, settings, labels, ranks, table["volatility"].to_numpy(), grouping)


def _sectors(table: pd.DataFrame) -> tuple[Array, pd.Index]:
    return pd.factorize(table["sector"].astype(object).fillna("Unknown"), sort=True)  # pyright: ignore
