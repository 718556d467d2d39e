"""Find the first bar that changes with the future, in as few runs as will do."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import replace
from functools import partial
from itertools import chain, product
from typing import Any, NamedTuple

import numpy as np

from ..base.errors import KbarsError
from ..base.progress import track
from .audit_changes import ERROR, ORDERS, Change, changed_lines, changed_orders, changes
from .audit_futures import ALTERED, WILD, Future
from .audit_trace import Trace, trace_run

_REPEATS = 8  # of a finding, before it counts: a strategy that tosses one coin gets through once in 100,000 audits
_STEPS_TRACED_BACK = 250_000  # run in search of an earlier bar: enough for all before a leak in the first 500
_FEWEST_TRACED_BACK = 40  # earlier bars, however long their runs
_HORIZON = 250  # bars of an altered future that are tried first, which spares indicators the rest


class Probe(NamedTuple):
    """A change, and the future after the step `cut` that brought it."""

    change: Change
    cut: int
    future: Future


class Search:
    """Runs one strategy under many futures. `build` makes its Cerebro for a `Future`, or for the real one.

    Attributes
    ----------
    base : Trace
        The whole run on the real data.
    unsteady : set of str
        The lines, or the orders, that differ between runs on the same data, and so prove nothing.
    tested, untested : set of int
        The steps after which an altered future ran, and those after which every one crashed.
    errors : dict
        The exceptions of runs that crashed, by whether the future was altered.
    ahead : set of str
        Attributes whose first values changed with the future.
    """

    def __init__(self, build: Callable[[Future | None], Any], seed: int) -> None:
        self._build, self._seed = build, seed
        self.base = self._run(None, None)
        if error := self.base.error:
            if isinstance(error, KbarsError):
                raise error
            raise KbarsError(
                f"The strategy fails on the bars as they are, after {len(self.base.days):,} of them: {error!r}. "
                "Give it the params, feeds and setup that it needs."
            ) from error
        self.unsteady = {change.what for change in changes(self.base, self._run(None, None))}
        self.tested, self.untested, self.ahead = set[int](), set[int](), set[str]()
        self.errors: dict[bool, list[Exception]] = {True: [], False: []}
        self._trades_at_open = any(order.early for orders in self.base.orders[1:] for order in orders)
        self._altered: dict[int, Probe | None] = {}

    def plan(self, count: int) -> list[int]:
        """About `count` steps. A leak shows where an order is sent or a line starts, or else anywhere.

        The end and the last order are there for a leak that starts late.
        """
        base, random = self.base, np.random.default_rng(self._seed)
        steps, few = len(base.days), count // 8 + 1
        traded = [step for step, orders in enumerate(base.orders) if orders]
        started = np.unique([np.isfinite(line).argmax() for line in base.lines.values()]).astype(int)
        chosen = [0, *traded[:few], *random.permutation(started)[:few], steps - 2, *traded[-1:]]
        chosen += [*random.permutation(traded)[: count // 2], *random.permutation(steps)[:count]]
        return sorted(list(dict.fromkeys(map(int, chosen)))[:count])

    def first_leak(self, steps: list[int]) -> Probe | None:
        """The earliest change that altering the future brings, which repeats."""
        while found := self._first(self._alter, steps, "Altering the future"):
            found = self._trace_back(found)
            if self._repeats(found):
                return found
        return None

    def first_change_when_cut(self, steps: list[int]) -> Probe | None:
        """The earliest change, or crash on the last bar, that removing the future brings."""
        while found := self._first(self._cut, [step for step in steps if step < len(self.base.days) - 1], "Cutting"):
            if found.change.what == ERROR or self._repeats(found):
                return found
        return None

    def _first(self, probe: Callable[[int], Probe | None], steps: Iterable[int], description: str) -> Probe | None:
        return next(filter(None, map(probe, track(list(steps), description))), None)

    def _trace_back(self, found: Probe) -> Probe:
        """Bisect, which suffices for a leak that shows on every bar, then try earlier bars. Each find starts anew."""
        alter = partial(self._alter, kinds=tuple(dict.fromkeys([found.future.kind, *WILD])))
        while True:
            low = 0
            while low < found.change.step:
                middle = (low + found.change.step) // 2
                earlier = alter(middle)
                found, low = earlier or found, low if earlier else middle + 1
            if not (earlier := self._first(alter, self._suspects(found.change.step), "Looking for an earlier bar")):
                return found
            found = earlier

    def _suspects(self, before: int) -> list[int]:
        """As many earlier steps as can be afforded: by turns the nearest with an order, and the nearest of all."""
        left = [step for step in reversed(range(before)) if step not in self._altered]
        traded = [step for step in left if self.base.orders[step]]
        steps = list(dict.fromkeys([*chain.from_iterable(zip(traded, left)), *left]))
        affordable = np.cumsum(np.add(steps, _HORIZON)).searchsorted(_STEPS_TRACED_BACK)
        return steps[: max(affordable, _FEWEST_TRACED_BACK)]

    def _alter(self, step: int, kinds: Sequence[str] = ALTERED) -> Probe | None:
        if step not in self._altered:
            found, ran = None, False
            for from_open, kind in product({False, self._trades_at_open}, kinds):
                future = Future(self.base.days[step], kind, from_open, self._seed + step)
                if self._harmless_in_short(future, step):
                    ran = True
                    continue
                trace = self._run(future, step)
                ran |= len(trace.days) > step
                self._note(trace, future)
                if change := self._change(trace, future, step):
                    found = Probe(change, step, future)
                    break
            (self.tested if ran else self.untested).add(step)
            self._altered[step] = found
        return self._altered[step]

    def _harmless_in_short(self, future: Future, step: int) -> bool:
        """Whether the start of `future` changes nothing. A change proves nothing, since the data also ends sooner."""
        if 2 * (step + _HORIZON) > len(self.base.days):
            return False
        trace = self._run(replace(future, last_day=self.base.days[step + _HORIZON]), step)
        return len(trace.days) > step and not self._change(trace, future, step)

    def _cut(self, step: int) -> Probe | None:
        future = Future(self.base.days[step], "cut", False, self._seed)
        trace = self._run(future, step)
        change = self._change(trace, future, step)
        if not change and trace.error and trace.days:
            change = Change(len(trace.days), ERROR, "none", repr(trace.error))
        if not change:
            self._note(trace, future)
        return change and Probe(change, step, future)

    def _change(self, trace: Trace, future: Future, step: int) -> Change | None:
        if not future.from_open:
            if future.altered and (moved := changed_lines(self.base.bars, trace.bars)):
                raise KbarsError(
                    f"The {moved[0].what} at bar {moved[0].step + 1:,} comes from bars dated later. The feed, or a "
                    "filter on it, looks ahead or shifts the dates (tzinput, rightedge=False). Audit without that."
                )
            return next(iter(changes(self.base, trace, self.unsteady)), None)
        if len(trace.days) <= step or ORDERS in self.unsteady:
            return None
        before, after = ([order for order in run.orders[step] if order.early] for run in (self.base, trace))
        return changed_orders(step, before, after)

    def _note(self, trace: Trace, future: Future) -> None:
        if trace.error:
            self.errors[future.altered].append(trace.error)
        for name, values in trace.attributes.items() if future.altered and not future.from_open else ():
            if not np.array_equal(values, self.base.attributes.get(name, values), equal_nan=True):
                self.ahead.add(name)

    def _repeats(self, found: Probe) -> bool:
        """Whether the real future and the other one each give what they gave. If not, stop watching what changed."""
        for _ in range(_REPEATS):
            real, other = self._run(None, found.change.step), self._run(found.future, found.cut)
            unsteady = {change.what for change in changes(self.base, real, self.unsteady)}
            if unsteady or self._change(other, found.future, found.cut) != found.change:
                self.unsteady |= unsteady or {found.change.what}
                self._altered = {step: probe for step, probe in self._altered.items() if not probe}
                return False
        return True

    def _run(self, future: Future | None, last_step: int | None) -> Trace:
        return trace_run(lambda: self._build(future), last_step, self._seed)
