"""A symbol's forecasts for every label on every bar, from which any rule or placebo reads its weights."""

from dataclasses import asdict, dataclass
from typing import Any, Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..indicators.model import CandleModel
from ..indicators.rows import bar_rows
from ..indicators.settings import CandleSettings
from ..indicators.step import OUTPUTS
from .rules import apply_rule
from .settings import RuleSettings


@dataclass(frozen=True)
class Forecasts:
    """A model's work on one symbol, from the end of warm-up on.

    Attributes
    ----------
    frame : DataFrame
        The model's outputs for each bar, as `label_bars` gives them.
    labels, tables, volatilities : ndarray
        As `apply_rule` takes them.
    model : CandleModel or RollingPatterns
        As of the last bar.
    """

    frame: pd.DataFrame
    labels: Array
    tables: Array
    volatilities: Array
    bar_days: float
    model: Any

    @classmethod
    def from_bars(cls, bars: pd.DataFrame, symbol: str, settings: CandleSettings) -> Self:
        """Run the candle model over `bars`."""
        model, tables = CandleModel(**asdict(settings)), np.empty((len(bars), settings.n_clusters, 3))
        outputs = model.take(bar_rows(bars, settings), symbol, tables)
        frame = pd.DataFrame(outputs, bars.index, list(OUTPUTS))
        return cls.from_outputs(frame, tables, model, int(frame["label"].isna().sum()))

    @classmethod
    def from_outputs(cls, frame: pd.DataFrame, tables: Array, model: Any, warm_up: int) -> Self:
        """From what `model` gave for every bar, of which the first `warm_up` have no forecast."""
        frame = frame.iloc[warm_up:]
        volatilities = np.array(frame[["window_volatility", "recent_volatility"]], order="C")
        return cls(frame, np.array(frame["label"], np.int64), tables[warm_up:], volatilities, model.bar_days, model)

    def weights(self, rule: RuleSettings, shift: int = 0) -> Array:
        """The rule's weight on each bar. With a `shift`, each bar is given the label from that many bars before."""
        return apply_rule(rule, self.bar_days, np.roll(self.labels, shift), self.tables, self.volatilities)
