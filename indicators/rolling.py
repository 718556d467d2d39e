"""The candle model as backtrader indicators."""

import array
from dataclasses import asdict, replace
from typing import Any

import backtrader as bt
import numpy as np

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.files import PathLike
from ..data.prices import OHLC
from .model import CandleModel, Forecast
from .settings import CandleSettings
from .step import OUTPUTS

_DEFAULTS = CandleSettings()


class RollingKMeans(bt.Indicator):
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

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "next" in vars(cls):  # backtrader would skip it in favour of our `once`
            cls._nextforce = True

    def __init__(self) -> None:
        self._symbol = getattr(self.data, "_name", "") or "DATA"
        self._model = self._first_model()
        self._inputs = self._input_lines()
        self._published = [
            (getattr(self.lines, name), OUTPUTS.index(name)) for name in self.lines.getlinealiases() if name in OUTPUTS
        ]
        self._clock_line = self._inputs[0]
        if any(isinstance(feature, bt.LineRoot) for feature in self.p.features):
            self._nextforce = True  # a line may follow another feed's dates, and only `next` lines those up
        self._taken = 0  # bars that the model has seen
        self._rows: Array | None = None  # every bar, when backtrader computes ahead
        self._outputs = np.full((1, len(OUTPUTS)), np.nan)
        # A replayed bar is revised until the next one starts, so each revision starts from this model.
        self._committed = self._first_model() if getattr(self.data, "replaying", False) else None
        late = max(line._minperiod for line in self._inputs) - self._minperiod
        self.addminperiod(max(self._model.bars_missing, 1) + late)

    def _first_model(self) -> CandleModel:
        features = self.p.features
        if isinstance(features, list | tuple):
            features = [each if isinstance(each, str) else f"feature {n}" for n, each in enumerate(features, 1)]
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

    def next(self) -> None:
        is_new = self._clock_line.lencount > self._taken
        if self._committed is not None:
            source, target = (self._model, self._committed) if is_new else (self._committed, self._model)
            target.copy_from(source)
        elif not is_new:  # backtrader calls on every step of any feed
            return
        self._taken = self._clock_line.lencount
        row = [line.array[line._idx] if line.lencount else np.nan for line in self._inputs]
        self._outputs = self._model.take(np.array([row]), self._symbol)
        outputs = self._outputs[0].tolist()
        for line, column in self._published:
            line[0] = outputs[column]

    def prenext(self) -> None:
        RollingKMeans.next(self)

    def once(self, start: int, end: int) -> None:
        """Compute every bar, whatever the range: backtrader's may run past a feed shorter than the warm-up."""
        if self._rows is not None:
            return
        self._rows = np.column_stack([line.array[: self.buflen()] for line in self._inputs])
        self._outputs = self._first_model().take(self._rows, self._symbol)
        for line, column in self._published:
            line.array[: self.buflen()] = array.array("d", self._outputs[:, column].tobytes())

    def advance(self, size: int = 1) -> None:
        """Move to the next computed bar, without the layers of calls in backtrader's own version."""
        buffers = self.lines.lines
        if buffers[0].lencount < self._clock_line.lencount:
            for line in buffers:
                line._idx += size
                line.lencount += size

    def __len__(self) -> int:
        return self.lines.lines[0].lencount

    @property
    def model(self) -> CandleModel:
        """The model as of the current bar.

        When backtrader computes the lines ahead, this model is a second one, which catches up when it is
        asked for. So it never shows the future, and costs nothing if nobody looks.
        """
        now = self._clock_line.lencount
        if self._rows is not None and now != self._taken:
            if now < self._taken:
                self._model, self._taken = self._first_model(), 0
            self._model.take(self._rows[self._taken : now], self._symbol)
            self._taken = now
        return self._model

    @property
    def centroids(self) -> Array:
        """See `CandleModel.centroids`."""
        return self.model.centroids

    @property
    def matrix(self) -> Array:
        """See `CandleModel.matrix`."""
        return self.model.matrix

    @property
    def names(self) -> list[str]:
        """See `CandleModel.names`."""
        return self.model.names

    def save(self, path: PathLike) -> None:
        """Write the state as of the current bar, or of the last finished one in a replay."""
        (self._committed or self.model).save(path)

    def _plotlabel(self) -> list[Any]:
        return [self._model.settings.n_clusters, self._model.settings.window]

    def _plotinit(self) -> None:
        self.plotinfo.plotyticks = list(range(self._model.settings.n_clusters))


class FollowOn(RollingKMeans):
    """`RollingKMeans`, with the forecast of its follow-on matrix.

    The lines `expected_return` and `volatility` are those of a position held from the next fill to the
    one after it. `forecast` gives all that a rule sees.
    """

    lines: Any = ("expected_return", "volatility")
    plotlines = {"expected_return": {"_plotskip": True}, "volatility": {"_plotskip": True}}

    @property
    def forecast(self) -> Forecast | None:
        """The current bar's forecast, or None during warm-up."""
        bars = self._clock_line.lencount
        if not bars:
            return None
        row = self._outputs[0 if self._rows is None else bars - 1].tolist()
        return Forecast._make(row[: len(Forecast._fields)]) if row[0] >= 0 else None
