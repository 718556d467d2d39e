"""What it takes for a model that learns bar by bar to be a backtrader indicator, on either of its paths."""

import array
import warnings
from typing import Any

import backtrader as bt
import numpy as np

from ..base.arrays import Array
from .model import Forecast


class ModelIndicator(bt.Indicator):
    """Feeds each bar once to a model with `take`, `copy_from` and `bars_missing`, as `CandleModel` has them.

    A subclass gives `_first_model`, `_input_lines` (the dates first) and `_columns`, the names of the model's
    outputs. Those that are also its lines are published.
    """

    _columns: tuple[str, ...] = ()

    def __init_subclass__(cls, **kwargs: Any) -> None:
        super().__init_subclass__(**kwargs)
        if "next" in vars(cls):  # backtrader would skip it in favour of our `once`
            cls._nextforce = True

    def __init__(self) -> None:
        self._symbol = getattr(self.data, "_name", "") or "DATA"
        self._model = self._first_model()
        self._inputs = self._input_lines()
        names = [name for name in self.lines.getlinealiases() if name in self._columns]
        self._published = [(getattr(self.lines, name), self._columns.index(name)) for name in names]
        self._clock_line = self._inputs[0]
        self._taken = 0  # bars that the model has seen
        self._rows: Array | None = None  # every bar, when backtrader computes ahead
        self._outputs = np.full((1, len(self._columns)), np.nan)
        # A replayed bar is revised until the next one starts, so each revision starts from this model.
        self._committed = self._first_model() if getattr(self.data, "replaying", False) else None
        late = max(line._minperiod for line in self._inputs) - self._minperiod
        self._strategy: Any = bt.metabase.findowner(self, bt.Strategy)
        if self._strategy is not None and self._strategy.cerebro._dopreload:
            late = max(late, self._bars_passed_over() + 1 - self._minperiod)
            self._warn_if_idle(max(feed.buflen() for feed in self._strategy.datas))
        self.addminperiod(max(self._model.bars_missing, 1) + late)

    def _bars_passed_over(self) -> int:
        """How many of a preloaded feed's first bars the model will not learn from."""
        return 0

    def _warn_if_idle(self, most_bars: int) -> None:
        if most_bars < self._model.bars_missing:
            needs = f"{type(self).__name__} needs {self._model.bars_missing:,} bars, and no feed has over {most_bars:,}"
            warnings.warn(f"{needs}, so it gives nothing. Give more bars, or a shorter window.", stacklevel=1)

    def _first_model(self) -> Any:
        raise NotImplementedError

    def _input_lines(self) -> list[Any]:
        raise NotImplementedError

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
            line.array[line._idx] = outputs[column]
            for bound in line.bindings:
                bound[0] = outputs[column]
        if self._taken >= self._minperiod and not outputs[0] >= 0:
            self._hold_back(self._taken)

    def prenext(self) -> None:
        ModelIndicator.next(self)

    def once(self, start: int, end: int) -> None:
        """Compute every bar, whatever the range: backtrader's may run past a feed shorter than the warm-up."""
        if self._rows is not None:
            return
        self._rows = np.column_stack([line.array[: self.buflen()] for line in self._inputs])
        self._outputs = self._first_model().take(self._rows, self._symbol)
        for line, column in self._published:
            line.array[: self.buflen()] = array.array("d", self._outputs[:, column].tobytes())

    def _hold_back(self, bars: int) -> None:
        """Keep the strategy in `prenext` for this many bars, which have no label.

        Without preloading, `_bars_passed_over` cannot be known at the start.
        """
        if bars == self._minperiod and self._has_readers():
            warnings.warn(
                f"{self._symbol}: {type(self).__name__} passes over its first bars, so without preload an average "
                "of its lines can stay NaN. Preload, or start the feed at the first bar that it can use.",
                stacklevel=1,
            )
        for place, feed in enumerate(getattr(self._strategy, "datas", ())):
            if feed is self.data:
                self._strategy._minperiods[place] = max(self._strategy._minperiods[place], bars + 1)

    def _has_readers(self) -> bool:
        """Whether another indicator, or an operation on lines, is built on this one."""
        others = self._owner.getindicators()
        sources = (source for other in others for source in getattr(other, "datas", None) or other._datas)
        return any(source.lines[0] is line for source in sources for line in self.lines.lines)

    # The next three run on every bar. They skip the layers of calls between an indicator and its buffers.

    def _clk_update(self) -> int:
        bars, buffers = self._clock_line.lencount, self.lines.lines
        if buffers[0].mode == buffers[0].QBuffer:  # of a fixed length, to save memory
            return super()._clk_update()
        if bars != buffers[0].lencount:
            for line in buffers:
                line._idx += 1
                line.lencount += 1
                line.array.append(np.nan)
        return bars

    def advance(self, size: int = 1) -> None:
        buffers = self.lines.lines
        if buffers[0].lencount < self._clock_line.lencount:
            for line in buffers:
                line._idx += size
                line.lencount += size

    def __len__(self) -> int:
        return self.lines.lines[0].lencount

    @property
    def model(self) -> Any:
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
        """The model's centroids as of the current bar."""
        return self.model.centroids.copy()

    @property
    def names(self) -> list[str]:
        """A name for each cluster as of the current bar."""
        return self.model.names

    @property
    def forecast(self) -> Forecast | None:
        """The current bar's forecast, or None during warm-up."""
        bars = self._clock_line.lencount
        if not bars:
            return None
        row = self._outputs[0 if self._rows is None else bars - 1].tolist()
        return Forecast._make(row[: len(Forecast._fields)]) if row[0] >= 0 else None

    def _plotlabel(self) -> list[Any]:
        return [self._model.settings.n_clusters, self._model.settings.window]

    def _plotinit(self) -> None:
        self.plotinfo.plotyticks = list(range(self._model.settings.n_clusters))
