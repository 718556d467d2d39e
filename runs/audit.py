"""Does a strategy see the future? Change the future, and watch the past."""

from collections.abc import Callable, Collection, Mapping
from typing import Any

import backtrader as bt
import numpy as np

from ..base.errors import KbarsError, require_choice, require_whole
from ..base.limits import MAX_SEED
from ..data.feed import BarFeed
from ..data.load import DateLike, Source, load_prices
from ..data.prices import OHLC, Prices, name_symbols
from ..data.settings import DEFAULT_SAMPLE
from ..data.timing import dates_of
from .audit_changes import ERROR, ORDERS
from .audit_futures import Future, holds_dated_data, holds_unseen_data
from .audit_result import AuditResult, Finding
from .audit_search import Probe, Search
from .audit_trace import Trace

_NEVER = 1e9  # a day number after every date
_UNSEEN = (
    "The audit cannot see data that the strategy takes from files, globals or the network, settings chosen with "
    "hindsight, or bias in the data itself, such as survivors only."
)


def audit_lookahead(
    strategy: type,
    source: Source = DEFAULT_SAMPLE,
    params: Mapping[str, Any] | Callable[[Prices], Mapping[str, Any]] | None = None,
    *,
    start: DateLike = None,
    end: DateLike = None,
    cuts: int | None = 40,
    known: Collection[str] = (),
    feed: Callable[..., Any] = BarFeed,
    setup: Callable[[Any], object] | None = None,
    seed: int = 0,
    **cerebro: Any,
) -> AuditResult:
    """Alter and cut off the future of any backtrader strategy, and name the first bar whose orders or lines change.

    Parameters
    ----------
    strategy : subclass of backtrader.Strategy
    source
        As for `load_prices`. Each symbol becomes one feed of its name, in order.
    params : dict, or a function from the bars by symbol to one
        The strategy's parameters. Dated data in a dict is changed along with the bars. A function is
        called on each future, so that what it computes from the bars is audited too.
    cuts : int or None
        After how many bars the future is changed. None tries every bar, in time that grows with their square.
    known : collection of str
        Parameters that are known in advance, such as a calendar of earnings dates, and are left alone.
    feed : class or function
        Called as `feed(dataname=bars)`.
    setup : function
        Gets each Cerebro once its feeds are added: set the broker or a sizer, or resample.
    **cerebro
        Options of `backtrader.Cerebro`, such as `runonce` or `cheat_on_open`. `stdstats` is off unless given.
    """
    _check(strategy, cuts, seed, cerebro)
    prices = load_prices(source, start, end)
    fixed = {} if callable(params) else dict(params or {})
    given = {} if callable(params) else dict(strategy.params._getpairs()) | fixed  # pyright: ignore
    for name in {known} if isinstance(known, str) else set(known):
        require_choice("Each of known", name, list(given))
        del given[name]
    changed = [name for name, value in given.items() if name in fixed or holds_dated_data(value, prices)]

    def build(future: Future | None) -> Any:
        future = future or Future(_NEVER, "cut", False, seed)  # copies, in case the strategy writes to its data
        bars, engine = future.prices(prices), bt.Cerebro(**{"stdstats": False, **cerebro})
        for symbol, frame in bars.items():
            engine.adddata(feed(dataname=frame), name=symbol)
        values = params(bars) if callable(params) else {name: future.parameter(given[name], prices) for name in changed}
        engine.addstrategy(strategy, **{**fixed, **values})
        if setup:
            setup(engine)
        return engine

    search = Search(build, seed)
    base = search.base
    if len(base.days) < 2:
        raise KbarsError(f"The audit needs at least 2 bars, and the strategy ran on {len(base.days)}.")
    steps = list(range(len(base.days))) if cuts is None else search.plan(cuts)
    leak = search.first_leak(steps)
    when_cut = None if leak else search.first_change_when_cut(steps)
    return AuditResult(
        strategy=strategy.__name__,
        leak=leak and _finding(base, leak),
        cautions=_cautions(base, when_cut),
        blind=_blind_spots(search),
        bars=len(base.days),
        tested=dates_of(np.array(base.days)[sorted(search.tested)]),
        lines=len(base.lines.keys() - search.unsteady),
        orders=sum(map(len, base.orders)),
        prices=prices,
        notes=[*_remarks(search, leak), *_parameter_remarks(given, prices), _UNSEEN, *prices.notes],
    )


def _check(strategy: object, cuts: int | None, seed: int, cerebro: Mapping[str, Any]) -> None:
    if not (isinstance(strategy, type) and issubclass(strategy, bt.Strategy)):
        raise KbarsError(f"strategy must be a subclass of backtrader.Strategy, not a {type(strategy).__name__}.")
    if cuts is not None:
        require_whole("cuts", cuts, 1, 1_000_000)
    require_whole("seed", seed, 0, MAX_SEED)
    if unknown := cerebro.keys() - set(bt.Cerebro.params._getkeys()):
        raise KbarsError(f"Cerebro has no option {min(unknown)}. The strategy's own go in params={{...}}.")


def _finding_at(base: Trace, step: int, what: str, reason: str) -> Finding:
    return Finding(dates_of(np.array([base.days[step]]))[0], step + 1, what, reason)


def _finding(base: Trace, probe: Probe, meaning: str = "") -> Finding:
    step, what, before, after = probe.change
    reason = f"{what} went from [{before}] to [{after}]" if what != ERROR else f"the strategy raised {after}"
    return _finding_at(base, step, what, f"{reason} when {probe.future}.{meaning}")


def _cautions(base: Trace, when_cut: Probe | None) -> list[Finding]:
    found = []
    if when_cut:
        meaning = (
            " Altering it changed nothing, so the strategy seems to know only the later dates, or where the data "
            "ends. That is fair for a published calendar, and not for a delisting."
        )
        found.append(_finding(base, when_cut, meaning))
    if base.same_bar_fill is not None:
        reason = (
            "an order filled at a price of the bar that it was decided on, as with cheat-on-close. "
            "Nobody can see a bar finish and then trade in it."
        )
        found.append(_finding_at(base, base.same_bar_fill, ORDERS, reason))
    return found


def _blind_spots(search: Search) -> list[str]:
    base, blind = search.base, []
    if search.unsteady:
        blind.append(
            f"Runs on the same data differ in {name_symbols(sorted(search.unsteady))}, so changes there prove nothing. "
            "Seed the strategy's own generators, and keep no state outside the instance."
        )
    if search.untested:
        blind.append(
            f"At {len(search.untested):,} of the bars tried, the strategy crashed on every altered future, "
            f"first with {search.errors[True][0]!r}."
        )
    if not any(base.orders):
        blind.append("The strategy sent no order, so its decisions were not tested. Give it bars on which it trades.")
    return blind


def _remarks(search: Search, leak: Probe | None) -> list[str]:
    notes, crashes = [], search.errors[False]
    skipped = len(set(range(leak.change.step if leak else len(search.base.days))) - search.tested)
    if skipped:
        notes.append(
            f"{skipped:,} {'earlier bars' if leak else 'bars'} were not tried, and a leak that shows only on those is "
            "missed. cuts=None tries them all."
        )
    if search.ahead:
        notes.append(
            f"These attributes hold values from later bars: {name_symbols(sorted(search.ahead), 8)}. "
            "That is safe only if each bar reads no more than its own part."
        )
    if search.base.drawn_back:
        notes.append(
            f"backtrader draws {name_symbols(search.base.drawn_back)} back in time by design, "
            "so only what is made from it was watched."
        )
    if crashes:
        notes.append(
            f"{len(crashes):,} runs with the future cut off could not start ({crashes[0]!r}), as happens when a feed "
            "is shorter than a warm-up. Altered futures stood in for them."
        )
    return notes


def _parameter_remarks(given: Mapping[str, Any], prices: Prices) -> list[str]:
    dated = [name for name, value in given.items() if holds_dated_data(value, prices)]
    unseen = [name for name, value in given.items() if holds_unseen_data(value, prices)]
    notes = []
    if dated:
        notes.append(
            f"The later rows of {name_symbols(dated)} were changed with the bars. That tests how they are read, not "
            "how they were made: for that, give params as a function of the bars."
        )
    if made := sorted({name for bars in prices.values() for name in bars} - {*OHLC, "volume"}):
        notes.append(
            f"The bars came with {name_symbols(made)}. The audit tests how such a column is read, and cannot tell "
            "if it was made from later bars: for that, compute it inside a feed function."
        )
    if unseen:
        notes.append(f"Any data in {name_symbols(unseen)} could not be changed, and was not audited.")
    return notes
