"""The rolling pattern model as a backtrader indicator."""

from dataclasses import asdict, fields
from typing import Any

from ..base.errors import KbarsError
from ..data.prices import OHLC
from .pattern_settings import PatternSettings
from .pattern_stream import OUTPUTS, RollingPatterns
from .streaming import ModelIndicator


class PatternCluster(ModelIndicator):
    """Which pattern the last `length` bars are in, by DTW k-means refitted on a schedule from past bars.

    Parameters are those of `PatternSettings`. Lines are `label`, the `distance` to its centroid, the
    `expected_return` and `volatility` for one bar that followed it before, and `refitted`, which is 1 on the
    bar of a fit. `centroids`, `names`, `forecast` and `model` are always those of the current bar.
    """

    lines: Any = ("label", "distance", "expected_return", "volatility", "refitted")
    params = asdict(PatternSettings())
    plotinfo: Any = {"plotymargin": 0.15}
    plotlines = {
        "label": {"marker": "o", "markersize": 2.5, "ls": ""},
        **{name: {"_plotskip": True} for name in lines[1:]},
    }
    _columns = OUTPUTS

    def _first_model(self) -> RollingPatterns:
        given = {field.name: getattr(self.p, field.name) for field in fields(PatternSettings)}
        return RollingPatterns(PatternSettings(**given))

    def _input_lines(self) -> list[Any]:
        names = ["datetime", *OHLC]
        if not set(names) <= set(self.data.lines.getlinealiases()):
            raise KbarsError("PatternCluster needs a data feed with dates and prices, not a single line.")
        if getattr(self.data, "close_only", False) and self._model.settings.n_channels > 1:
            raise KbarsError(
                f"{self._symbol}: missing columns open, high, low. To use closes alone, set channel_weights=(1, 0, 0)."
            )
        return [getattr(self.data.lines, name) for name in names]
