"""The cluster portfolio strategy."""

import math
import warnings
from collections import deque
from dataclasses import fields
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.settings import split_settings
from ..data.timing import YEAR_DAYS, dates_of
from ..indicators.rolling import FollowOn
from ..indicators.settings import CandleSettings
from ..portfolio.history import History
from ..portfolio.rebalancing import Rebalance, Screen, cluster_universe, period_of
from ..portfolio.settings import PortfolioSettings
from .settings import RuleSettings
from .trader import Trader
from .weights import WeightStrategy


class _Tape:
    """The closes of each feed's finished bars over the look-back. It is its own copy, so `exactbars` cannot cut it."""

    def __init__(self, feeds: list[Any], symbols: list[str], years: float) -> None:
        self.steps, self.day = 0, 0.0
        self._symbols, self._span = symbols, years * YEAR_DAYS
        self._lines = [(feed.lines.datetime, feed.lines.close, feed.replaying) for feed in feeds]
        self._counts, self._unfinished = [0] * len(feeds), [(0.0, math.nan)] * len(feeds)
        self._days, self._rows = deque[float](), deque[Array]()

    def read(self) -> bool:
        """Take in the bars that finished at this step, and return whether they start a new date."""
        row, latest, counts = [math.nan] * len(self._lines), 0.0, self._counts
        for index, (days, closes, replayed) in enumerate(self._lines):
            is_new, day = days.lencount > counts[index], 0.0
            if replayed and days.lencount:  # a replayed bar is known to be finished only when the next one starts
                if is_new:
                    day, row[index] = self._unfinished[index]
                self._unfinished[index] = days[0], closes[0]
            elif is_new:
                day, row[index] = days.array[days._idx], closes.array[closes._idx]
            counts[index] = days.lencount
            if day > latest:
                latest = day
        if latest > self.day:
            self.steps, self.day = self.steps + 1, latest
            self._days.append(latest)
            self._rows.append(np.array(row))
            while self._days[0] < latest - self._span:
                self._days.popleft()
                self._rows.popleft()
            return True
        if latest:  # live feeds may deliver one date over several steps
            self._rows[-1] = np.where(np.isnan(row), self._rows[-1], row)
        return False

    def history(self) -> History:
        """All that is kept."""
        return History(self._symbols, np.array(self._days), np.array(self._rows))


class ClusterPortfolioStrategy(WeightStrategy):
    """On a schedule, cluster the feeds on what is known at that close, and hold names from every cluster.

    Trading starts on the first scheduled bar on which any feed has enough history. Orders fill at the next
    open, or at the next close where a feed has no opens that can be traded.

    Parameters are those of `PortfolioSettings` and `WeightStrategy`, and:

    fundamentals, membership : optional
        Anything that `load_fundamentals` and `load_membership` take. Feeds are looked up by name.
    timing : bool or dict
        Scale each holding by the follow-on signal of its own candles, once that has warmed up. A dict gives
        fields of `CandleSettings` and `RuleSettings`.

    `clusters` is the latest `Rebalance`, and `holdings` the weights that each rebalance chose.
    """

    params = {
        **{field.name: field.default for field in fields(PortfolioSettings)},
        "fundamentals": None,
        "membership": None,
        "timing": False,
    }

    def __init__(self) -> None:
        super().__init__()
        self.settings = PortfolioSettings(
            **{each.name: getattr(self.p, each.name) for each in fields(PortfolioSettings)}
        )
        self.symbols = [feed._name or f"DATA{number}" for number, feed in enumerate(self.datas)]
        looked_up = self.p.fundamentals is not None or self.p.membership is not None or self.settings.exclude
        if looked_up and not all(feed._name for feed in self.datas):
            raise KbarsError("Feeds need names to be looked up by symbol. Add each with adddata(feed, name=symbol).")
        self.clusters: Rebalance | None = None
        self._screen = Screen(self.symbols, self.settings, self.p.fundamentals, self.p.membership)
        self._tape = _Tape(self.datas, self.symbols, self.settings.lookback_years)
        self._traders = self._timers() if self.p.timing else []
        self._period, self._held = None, np.empty((1, 0), int)
        self._weights, self._signals = np.full(len(self.symbols), np.nan), np.ones(len(self.symbols))
        self._chosen: dict[float, Array] = {}

    def _timers(self) -> list[Trader]:
        given = {} if self.p.timing is True else self.p.timing
        if not isinstance(given, dict):
            raise KbarsError(f"timing must be True, or a dict such as {{'rule': 'vol-target'}}, not {given!r}.")
        candles, rule = split_settings({"seed": self.settings.seed, **given}, CandleSettings, RuleSettings)
        return [Trader(FollowOn(feed, **vars(candles)), rule) for feed in self.datas]  # pyright: ignore

    @property
    def holdings(self) -> pd.DataFrame:
        """The weight chosen for each symbol at each rebalance so far, before any timing."""
        return pd.DataFrame(list(self._chosen.values()), dates_of(np.array(list(self._chosen))), self.symbols)

    def decide(self) -> None:
        for feed, trader in enumerate(self._traders):
            if trader.step():
                self._signals[feed] = min(max(trader.weight or 0.0, -1.0), 1.0)
                self.execution.set_weight(feed, self._weights[feed] * self._signals[feed])
        if self._tape.read():
            before, self._period = self._period, period_of(self._tape.day, self._tape.steps - 1, self.p.rebalance)
            if self._period != before:
                self._rebalance()

    def _rebalance(self) -> None:
        history, weights = self._tape.history(), np.zeros(len(self.symbols))
        if found := self._screen.universe(history, self._tape.day):
            self.clusters = cluster_universe(*found, self.settings)
            self._held, shares = self.clusters.draw(self._held, np.zeros(1), history, self.p.max_exposure)
            weights[self._held[0]] = shares[0]
        elif self.clusters is None:
            return
        else:
            self._held = np.empty((1, 0), int)
        self._weights = self._chosen[self._tape.day] = weights
        self.execution.set_weights(weights * self._signals)

    def stop(self) -> None:
        super().stop()
        self._screen.finish()
        if self.clusters is None:
            warnings.warn(f"ClusterPortfolioStrategy never traded. {self._screen.obstacle}", stacklevel=1)
