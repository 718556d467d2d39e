"""Run any backtrader strategy up to a step, and keep what it knew and did at each."""

import array
import contextlib
import io
import random
import warnings
from collections.abc import Callable, Iterator, Mapping
from dataclasses import dataclass, field
from numbers import Real
from typing import Any, NamedTuple

import backtrader as bt
import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..data.prices import OHLC

_ORDER_PRICES = ("price", "pricelimit", "trailamount", "trailpercent")


class Instruction(NamedTuple):
    """An order or a cancellation. It is `early` if it can fill at its own bar's open, as from `next_open`."""

    words: str
    size: float
    prices: tuple[float, ...]
    early: bool

    def __str__(self) -> str:
        return self.words.format(f"{self.size:.8g}") + "".join(f" at {price:.8g}" for price in self.prices)


@dataclass
class Trace:
    """One run, step by step.

    Attributes
    ----------
    days : list of float
    orders : list
        Each step's instructions.
    lines, bars : dict
        By name, the value that each indicator line, and each feed's price line, had at each step.
    attributes : dict
        The numbers and arrays that the strategy and its own indicators held at the first step.
    drawn_back : list of str
        backtrader's own lines that are later bars by design, and are not in `lines`.
    same_bar_fill : int or None
        The first step with an order that filled at a price already seen.
    error : Exception or None
        What stopped the run short.
    """

    days: list[float] = field(default_factory=list)
    orders: list[list[Instruction]] = field(default_factory=list)
    lines: dict[str, Array] = field(default_factory=dict)
    bars: dict[str, Array] = field(default_factory=dict)
    attributes: dict[str, Array] = field(default_factory=dict)
    drawn_back: list[str] = field(default_factory=list)
    same_bar_fill: int | None = None
    error: Exception | None = None


class _Reached(BaseException):
    """Ends a run at its last step of interest, before the strategy's `stop` can write or plot anything."""


def trace_run(build: Callable[[], Any], last_step: int | None, seed: int) -> Trace:
    """Run the Cerebro that `build` gives, silently, with the global random generators seeded."""
    trace, recorders = Trace(), []
    with _seeded(seed), contextlib.redirect_stdout(io.StringIO()), warnings.catch_warnings(action="ignore"):
        try:
            cerebro = build()
            cerebro.addanalyzer(_Recorder, trace=trace, last_step=last_step, recorders=recorders, _name="kbars_audit")
            cerebro.run()
        except _Reached:
            pass
        except Exception as error:
            trace.error = error
    for recorder in recorders:
        recorder.finish()
    return trace


@contextlib.contextmanager
def _seeded(seed: int) -> Iterator[None]:
    legacy: Any = np.random
    states = random.getstate(), legacy.get_state()
    random.seed(seed)
    legacy.seed(seed)
    try:
        yield
    finally:
        random.setstate(states[0])
        legacy.set_state(states[1])


class _Recorder(bt.Analyzer):
    params = {"trace": None, "last_step": None, "recorders": None}

    def start(self) -> None:
        strategy, broker = self.strategy, self.strategy.broker
        self.p.recorders.append(self)
        self._trace, self._owners = self.p.trace, dict(_owners(strategy, ""))
        self._lines, self._trace.drawn_back = _lines_of(self._owners)
        self._bars = {
            f"{name} of {feed._name or f'feed {number}'}": (getattr(feed.lines, name), feed)
            for number, feed in enumerate(strategy.datas)
            for name in OHLC
        }
        # Lines that were computed ahead are read afterwards, by each feed's length: nested ones never advance.
        self._ahead = strategy.env._dopreload and strategy.env._dorunonce
        self._clocks = [feed.lines.datetime for feed in strategy.datas]
        self._stepped = [line for line, feed in (self._lines | self._bars).values() if not self._ahead or feed is None]
        self._lengths, self._values, self._sent, self._new = [], [], [], []
        self._early = getattr(broker.p, "coo", False)
        broker.buy, broker.sell = self._watched(broker.buy), self._watched(broker.sell)
        cancel, fill = broker.cancel, broker.next

        def watched_cancel(order: Any, *args: Any, **kwargs: Any) -> Any:
            if not self._filling and order is not None:
                self._new.append(_instruction(order, self._early, "cancel "))
            return cancel(order, *args, **kwargs)

        def watched_fill() -> None:
            self._filling = self._begun = True
            fill()
            self._filling = self._early = False

        self._filling = self._begun = False
        broker.cancel, broker.next = watched_cancel, watched_fill

    def _watched(self, send: Callable[..., Any]) -> Callable[..., Any]:
        def watched(*args: Any, **kwargs: Any) -> Any:
            order = send(*args, **kwargs)
            self._new.append(_instruction(order, self._early))
            if self._begun and not self._early and order.exectype != order.Historical:
                self._sent.append((len(self._lengths), order))
            return order

        return watched

    def next(self) -> None:
        if not self._lengths:
            self._trace.attributes = dict(_attributes(self._owners))
        self._trace.days.append(self.strategy.lines.datetime[0])
        self._trace.orders.append(self._new)
        self._lengths.append([clock.lencount for clock in self._clocks])
        self._values.append([line.array[line._idx] if line.lencount else np.nan for line in self._stepped])
        self._new, self._early = [], getattr(self.strategy.broker.p, "coo", False)
        if len(self._lengths) - 1 == self.p.last_step:
            raise _Reached

    def finish(self) -> None:
        if not self._lengths:
            return
        stepped = dict(zip(map(id, self._stepped), np.array(self._values, float).T))
        lengths = dict(zip(map(id, self.strategy.datas), np.array(self._lengths).T))

        def read(line: Any, feed: Any) -> Array:
            if id(line) in stepped:
                return stepped[id(line)]
            return np.r_[np.nan, np.frombuffer(line.array), np.nan].take(lengths[id(feed)], mode="clip")

        self._trace.lines = {name: read(*source) for name, source in self._lines.items()}
        self._trace.bars = {name: read(*source) for name, source in self._bars.items()}
        seen = (step for step, order in self._sent if order.executed.size and order.executed.dt <= order.created.dt)
        self._trace.same_bar_fill = next(seen, None)


def _instruction(order: Any, early: bool, prefix: str = "") -> Instruction:
    priced = order.exectype not in (order.Market, order.Close)  # these carry the close, and ignore it
    prices = tuple(float(price) for name in _ORDER_PRICES if priced and (price := getattr(order.p, name)))
    symbol = order.data._name.replace("{", "{{").replace("}", "}}")
    words = f"{prefix}{'buy' if order.isbuy() else 'sell'} {{}} {symbol} ({order.getordername()})"
    return Instruction(words, abs(float(order.created.size)), prices, early)


def _owners(owner: Any, path: str) -> Iterator[tuple[str, Any]]:
    """The strategy and all its indicators and line operations, inputs first, named as its code names them."""
    names = {}
    for name, value in vars(owner).items():
        keyed = value.items() if isinstance(value, dict) else enumerate(value) if type(value) in (list, tuple) else ()
        for key, item in [*keyed, (None, value)]:
            label = key._name if isinstance(key, bt.AbstractDataBase) else key
            if isinstance(item, bt.LineRoot) and isinstance(label, str | int | None):
                names.setdefault(id(item), name if key is None else f"{name}[{label!r}]")
    children = owner._lineiterators[bt.LineIterator.IndType] if isinstance(owner, bt.LineIterator) else ()
    yield path, owner
    for number, child in enumerate(children, start=1):
        name = names.get(id(child), f"{type(child).__name__.strip('_')}#{number}")
        yield from _owners(child, f"{path}.{name}".lstrip("."))


def _lines_of(owners: Mapping[str, Any]) -> tuple[dict[str, tuple[Any, Any]], list[str]]:
    """Each line with the feed whose bars it follows, and the names of the lines that are left out."""
    lines, drawn_back = {}, {}
    for path, owner in owners.items():
        if not isinstance(owner, bt.LineIterator):
            lines[path] = owner, _feed_of(owner)
            continue
        for name, line in zip(owner.lines.getlinealiases(), owner.lines):
            if (isinstance(owner, bt.ind.Ichimoku) and name == "chikou_span") or type(owner).__name__ == "Fractal":
                drawn_back[id(line)] = f"{path}.{name}"
            elif path or name != "datetime":
                lines[f"{path}.{name}".lstrip(".")] = line, _feed_of(owner) if path else None
    kept = {name: pair for name, pair in lines.items() if not any(id(to) in drawn_back for to in pair[0].bindings)}
    return kept, list(drawn_back.values())


def _feed_of(source: Any) -> Any:
    while source is not None and not isinstance(source, bt.AbstractDataBase):
        is_stub = isinstance(source, bt.LineSeriesStub)
        source = source.lines[0] if is_stub else vars(source).get("_clock", source._owner)
    return source


def _attributes(owners: Mapping[str, Any]) -> Iterator[tuple[str, Array]]:
    for path, owner in owners.items():
        if type(owner).__module__.startswith("backtrader."):
            continue
        for name, value in vars(owner).items():
            if not name.startswith("_") and isinstance(
                value, Real | list | array.array | np.ndarray | pd.Series | pd.DataFrame
            ):
                if isinstance(value, list) and not all(isinstance(item, Real) for item in value):
                    continue
                if (values := np.array(value)).dtype.kind in "biuf":
                    yield f"{path}.{name}".lstrip("."), values.astype(float)
