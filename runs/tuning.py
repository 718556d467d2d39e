"""The whole search on one basket: the real one, and its repeats under placebos, seeds and costs."""

from collections.abc import Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..base.errors import KbarsError
from ..base.parallel import spread
from ..data.prices import name_symbols
from ..data.timing import scored_periods
from ..strategies.market import Targets
from .folds import Folds
from .grid import Grid, distinct
from .journal import Journal, Record
from .metrics import METRIC_FORMATS, interest_rates, metrics, returns_of
from .search import Basket, Family, Placebo, Setting
from .selection import Selector

RUNS = ("strategy", "untuned", "no_clusters", "buy_and_hold")


@dataclass(frozen=True)
class SearchPlan:
    """All of a walk-forward that its symbols share.

    Attributes
    ----------
    dates : DatetimeIndex
        The calendar of `folds`: every date of any symbol.
    offsets, seeds, costs_bps : sequence
        The search is repeated for each: as a `Placebo`, with that seed, and at that commission.
    """

    family: Family
    grid: Grid
    dates: pd.DatetimeIndex
    folds: Folds
    offsets: Sequence[int]
    seeds: Sequence[int]
    costs_bps: Sequence[float]

    @property
    def calls_python(self) -> bool:
        """Whether a user's own function is among the settings."""
        return any(callable(value) for setting in self.grid.settings for value in setting.values())


class Models:
    """One fitted model for each group of settings that can share it."""

    def __init__(self, family: Family, basket: Basket, settings: Sequence[Setting]) -> None:
        self._family, self._basket = family, basket
        self._keys = distinct(map(self._key, settings))
        keys = list(map(self._key, settings))
        firsts = [settings[keys.index(key)] for key in self._keys]
        self._models = spread(partial(family.fit, basket), firsts, "Fitting clusters")
        self.settings = list(settings)
        self._places = [self._keys.index(key) for key in keys]

    def _key(self, setting: Setting) -> list[Any]:
        return [setting[name] for name in (*self._family.fitted_by, "seed")]

    def model(self, place: int) -> Any:
        """The model of the setting at this place."""
        return self._models[self._places[place]]

    def targets(self, places: Sequence[int], placebo: Placebo | None = None) -> list[Targets]:
        """What each of these settings holds."""
        return [self._family.targets(self._basket, self.model(n), self.settings[n], placebo) for n in places]


def warm_step(family: Family, grid: Grid, basket: Basket) -> int:
    """The step at which every setting has made its first decision."""
    return max(family.first_step(basket, setting) for setting in grid.settings)


def tune(plan: SearchPlan, basket: Basket, first: int, journal: Journal) -> Record:
    """Run every search on `basket`, which is warm at step `first`.

    Returns
    -------
    dict of ndarray
        choices (folds,); train_sharpes, test_sharpes (folds, settings); fold_sharpes (folds,), of the
        joined run; excess_returns (steps after the first choice, settings + 1), with the benchmark last;
        metrics (`RUNS`, 6); `<run>_steps` and `<run>_weights` for each of `RUNS`; equal_slices; score, the
        joined run's Sharpe ratio; placebos, seeds and costs, the same for each repeat; benchmark_score; notes.
    """
    family, settings = plan.family, plan.grid.settings
    selector = _selector(plan, basket, first)
    models = Models(family, basket, [*settings, *distinct(map(family.control, settings))])
    searched = range(len(settings))
    candidates = models.targets(searched)

    def with_placebo(placebo: Placebo) -> Record:
        return _scored(selector, models.targets(searched, placebo), favourite)

    def with_seed(seed: int) -> Record:
        reseeded = Models(family, basket, [{**setting, "seed": seed} for setting in settings])
        return _scored(selector, reseeded.targets(searched), favourite)

    def at_cost(cost_bps: float) -> Record:
        return _scored(replace(selector, account=replace(basket.account, cost_bps=cost_bps)), candidates, favourite)

    favourite, python = plan.grid.untuned, plan.calls_python
    placebos = [Placebo(number, offset, first) for number, offset in enumerate(plan.offsets)]
    record = _real_search(plan, basket, selector, models, candidates)
    repeats = {
        "costs": journal.run("cost", at_cost, plan.costs_bps, "Searching at other costs"),
        "seeds": journal.run("seed", with_seed, plan.seeds, "Searching with other seeds"),
        "placebos": journal.run("placebo", with_placebo, placebos, "Searching with placebos", holds_gil=python),
    }
    return record | {name: np.array([each["score"] for each in found], float) for name, found in repeats.items()}


def _selector(plan: SearchPlan, basket: Basket, first: int) -> Selector:
    """A fold is traded if the basket has at least half the training bars of the first fold, and has not ended."""
    market = basket.market
    folds = plan.folds.moved(plan.dates, market.dates, first)
    needed = (plan.folds.train_to[0] - plan.folds.train_from[0]) / 2
    traded = (folds.train_to - folds.train_from >= needed) & (folds.test_from < len(market.days))
    if not traded.any():
        raise KbarsError(
            f"{name_symbols(basket.prices)}: too few bars. Of {len(market.days):,}, warm-up takes {first + 1:,}, "
            "and the rest never fill half a training span before a fold starts."
        )
    periods = scored_periods(market.dates, int(folds.test_from[traded.argmax()]))
    return Selector(market, basket.account, periods, folds, traded)


def _scored(selector: Selector, candidates: Sequence[Targets], favourite: int) -> Record:
    return {"score": np.array(selector.score(selector.search(candidates, favourite)))}


def _real_search(
    plan: SearchPlan, basket: Basket, selector: Selector, models: Models, candidates: Sequence[Targets]
) -> Record:
    family, untuned = plan.family, plan.grid.untuned
    plain = (basket, models.model(untuned), models.settings[untuned])
    benchmark = family.benchmark(*plain)
    controls = range(len(candidates), len(models.settings))
    plain_control = models.settings[controls[0] :].index(family.control(plan.grid.settings[untuned]))

    train, test, excess = zip(*(_study(selector, each) for each in [*candidates, benchmark]))
    train_sharpes = np.column_stack(train[:-1])
    choices = selector.choose(train_sharpes, untuned)
    joined = {
        "strategy": selector.join(candidates, choices),
        "untuned": selector.hold(candidates[untuned]),
        "no_clusters": selector.search(models.targets(controls), plain_control),
        "buy_and_hold": selector.hold(benchmark),
    }
    joined = {name: _changes_only(targets) for name, targets in joined.items()}
    return {
        "choices": choices,
        "train_sharpes": train_sharpes,
        "test_sharpes": np.column_stack(test[:-1]),
        "fold_sharpes": selector.test_sharpes(selector.equity(joined["strategy"])),
        "excess_returns": np.column_stack(excess),
        "metrics": np.array([_metrics(selector, joined[name]) for name in RUNS]),
        **{f"{name}_{part}": getattr(joined[name], part) for name in RUNS for part in ("steps", "weights")},
        "equal_slices": np.array([joined[name].equal_slices for name in RUNS]),
        "score": np.array(selector.score(joined["strategy"])),
        "benchmark_score": np.array(selector.score(joined["buy_and_hold"])),
        "notes": np.array(family.notes(*plain), str),
    }


def _changes_only(targets: Targets) -> Targets:
    """The same holdings in fewer rows, since equal slices trade only on a change."""
    if not targets.equal_slices:
        return targets
    changed = np.r_[True, (targets.weights[1:] != targets.weights[:-1]).any(axis=1)]
    return Targets(targets.steps[changed], targets.weights[changed], equal_slices=True)


def _study(selector: Selector, targets: Targets) -> tuple[Array, Array, Array]:
    """One setting held throughout: its Sharpe ratio in each training and test span, and its returns over cash."""
    equity, folds = selector.equity(targets), selector.folds
    interest = interest_rates(selector.market.days, selector.account)
    return (
        selector.sharpes(equity, folds.train_from, folds.train_to),
        selector.test_sharpes(equity),
        (returns_of(equity) - interest)[selector.start :].astype(np.float32),
    )


def _metrics(selector: Selector, targets: Targets) -> list[float]:
    curve = selector.curve(targets)
    if len(curve.equity) < 3:
        return [np.nan] * len(METRIC_FORMATS)
    return [float(each) for each in metrics(curve, selector.periods_per_year, selector.account.cash_rate).values()]
