"""Small strategies for the look-ahead audit's tests."""

import backtrader as bt
import pandas as pd
from harness import simulated

from kbars.data import simulate_prices
from kbars.runs import audit_lookahead

BARS = simulated(120)[:60]
MODES = [{}, {"runonce": False}, {"preload": False}]


def audit(strategy, source=BARS, params=None, **options):
    return audit_lookahead(strategy, source, params, **{"cuts": 6, **options})


def trading(wants, start=lambda self: None, **defaults):
    """A strategy that is long while `wants(self)` holds, and on the last bar may find nothing to peek at."""

    class Mine(bt.Strategy):
        params = defaults

        def __init__(self):
            start(self)

        def next(self):
            try:
                self.order_target_size(target=int(bool(wants(self))))
            except IndexError:
                return

    return Mine


def rose(self):
    return self.data.close[0] > self.data.open[0]


def holding(**makers):
    return lambda self: vars(self).update({name: make(self) for name, make in makers.items()})


class Centred(bt.Indicator):
    lines = ("mean",)

    def once(self, start, end):
        means = pd.Series(self.data.close.array).rolling(21, center=True).mean()
        for bar in range(start, end):
            self.lines.mean.array[bar] = means[bar]


def ragged():
    first, second, third = simulate_prices(120, 3).values()
    return {"A": first, "B": second.drop(second.index[[50, 51, 70]]), "C": third[40:100]}
