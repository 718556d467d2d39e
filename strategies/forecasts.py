"""A symbol's forecasts for every label on every bar, from which any rule or placebo reads its weights."""

from dataclasses import asdict, dataclass
from typing import Self

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..indicators.model import CandleModel, bar_rows
from ..indicators.settings import CandleSettings
from ..indicators.step import OUTPUTS
from .rules import apply_rule
from .settings import RuleSettings


@dataclass(frozen=True)
class Forecasts:
    """The candle model's work on one symbol, from the end of warm-up on.

    Attributes
    ----------
    frame : DataFrame
        What `label_bars` gives.
    labels, tables, volatilities : ndarray
        As `apply_rule` takes them.
    model : CandleModel
        As of the last bar.
    """

    frame: pd.DataFrame
    labels: Array
    tables: Array
    volatilities: Array
    bar_days: float
    model: CandleModel

    @classmethod
    def from_bars(cls, bars: pd.DataFrame, symbol: str, settings: CandleSettings) -> Self:
        """Run the model over `bars`."""
        model, tables = CandleModel(**asdict(settings)), np.empty((len(bars), settings.n_clusters, 3))
        outputs = model.take(bar_rows(bars, settings), symbol, tables)
        warm = slice(int(np.isnan(outputs[:, 0]).sum()), None)
        frame = pd.DataFrame(outputs[warm], bars.index[warm], list(OUTPUTS))
        volatilities = np.array(frame[["window_volatility", "recent_volatility"]], order="C")
        return cls(frame, outputs[warm, 0].astype(np.int64), tables[warm], volatilities, model.bar_days, model)

    def weights(self, rule: RuleSettings, shift: int = 0) -> Array:
        """The rule's weight on each bar. With a `shift`, each bar is given the label from that many bars before."""
        return apply_rule(rule, self.bar_days, np.roll(self.labels, shift), self.tables, self.volatilities)
