"""The candle model as backtrader indicators."""

from dataclasses import asdict, replace
from typing import Any

import backtrader as bt
import numpy as np

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.files import PathLike
from ..data.prices import OHLC
from .model import CandleModel
from .settings import CandleSettings
from .step import OUTPUTS
from .streaming import ModelIndicator

_DEFAULTS = CandleSettings()


class RollingKMeans(ModelIndicator):
    """Label each candle by k-means over the last `window` bars.

    Parameters are those of `CandleSettings`, and `features` may also list backtrader lines, such as
    other indicators. `state` is a file from `save` to resume from; its settings are used.

    Lines are `label`, `inertia`, and `adopted`, which is 1 where a fresh clustering replaced the running
    one. `centroids`, `matrix`, `names` and `model` are always those of the current bar.
    """

    lines: Any = ("label", "inertia", "adopted")
    params = {**asdict(_DEFAULTS), "state": None}
    plotinfo: Any = {"plotymargin": 0.15}
    plotlines = {
        "label": {"marker": "o", "markersize": 2.5, "ls": ""},
        "inertia": {"_plotskip": True},
        "adopted": {"_plotskip": True},
    }

    _columns = OUTPUTS

    def __init__(self) -> None:
        super().__init__()
        if any(isinstance(feature, bt.LineRoot) for feature in self.p.features):
            self._nextforce = True  # a line may follow another feed's dates, and only `next` lines those up

    def _first_model(self) -> CandleModel:
        features = self.p.features
        if isinstance(features, list | tuple):
            features = [_feature_name(each, place) for place, each in enumerate(features, 1)]
        model = CandleModel(self.p.n_clusters, self.p.window, features, self.p.seed)
        if self.p.state is None:
            return model
        saved = CandleModel.load(self.p.state)
        given = {name: value for name, value in asdict(model.settings).items() if value != getattr(_DEFAULTS, name)}
        if replace(saved.settings, **given) != saved.settings:
            raise KbarsError(f"{self.p.state} was saved as {saved}. Use those settings, or start without it.")
        return saved

    def _input_lines(self) -> list[Any]:
        feed, given = self.data, self.p.features
        own = () if isinstance(given, str) else given
        known = {name.lower(): line for name, line in zip(feed.lines.getlinealiases(), feed.lines)}
        if not (getattr(feed, "resampling", False) or getattr(feed, "replaying", False)):
            known |= getattr(feed, "extra_lines", {})
        if getattr(feed, "close_only", False):
            known = {name: line for name, line in known.items() if name not in OHLC[:3]}
        wanted = ["datetime", *OHLC, *(own or self._model.settings.columns)]
        if missing := [name for name in wanted if isinstance(name, str) and name.lower() not in known]:
            raise KbarsError(f"{self._symbol}: missing columns {', '.join(missing)}. The feed has: {', '.join(known)}.")
        if not all(isinstance(each, str | bt.LineRoot) for each in wanted):
            raise KbarsError(f"features must list column names or backtrader lines, not {given!r}.")
        return [known[each.lower()] if isinstance(each, str) else each.lines[0] for each in wanted]

    def _bars_passed_over(self) -> int:
        """Those that a saved model has seen, and those before every column has begun."""
        days = np.array(self._clock_line.array)
        own = [line.array for line in self._inputs if any(line is each for each in self.data.lines.lines)]
        unusable = (days <= self._model.last_day) | np.isnan(own).any(axis=0)
        return int(np.logical_and.accumulate(unusable).sum())

    @property
    def matrix(self) -> Array:
        """See `CandleModel.matrix`."""
        return self.model.matrix

    def save(self, path: PathLike) -> None:
        """Write the state as of the current bar, or of the last finished one in a replay."""
        (self._committed or self.model).save(path)


def _feature_name(feature: Any, place: int) -> str:
    if isinstance(feature, str):
        return feature
    return f"{type(feature).__name__ if isinstance(feature, bt.Indicator) else 'feature'} {place}"


class FollowOn(RollingKMeans):
    """`RollingKMeans`, with the forecast of its follow-on matrix.

    The lines `expected_return` and `volatility` are those of a position held from the next fill to the
    one after it. `forecast` gives all that a rule sees.
    """

    lines: Any = ("expected_return", "volatility")
    plotlines = {"expected_return": {"_plotskip": True}, "volatility": {"_plotskip": True}}
