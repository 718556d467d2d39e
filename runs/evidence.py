"""Was it luck, and what cost would it bear? Both questions are put to the ledger."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import TYPE_CHECKING

import numpy as np

from ..base.arrays import Array
from ..strategies.ledger import run_ledger
from ..strategies.market import Targets
from ..strategies.settings import MAX_COST_BPS
from .journal import Journal, Record
from .metrics import curve_sharpe

if TYPE_CHECKING:  # runs that only rank a p-value need no backtrader
    from .engine import Engine

SIGNIFICANCE = 0.05
LEAST_SHIFT = 50  # bars; a smaller shift leaves labels related to their own bars
FEWEST_PLACEBOS = 19  # with which p can reach 0.05


@dataclass(frozen=True)
class Evidence:
    """How far a backtest can be trusted.

    Attributes
    ----------
    p_value : float or None
        The rank of the strategy's net Sharpe ratio among placebos that read the same forecasts with the
        labels shifted in time. None if there are too few placebos to tell.
    break_even_bps : float or None
        The commission at which its Sharpe ratio falls to buy-and-hold's, for the same decisions. 0 if it
        is no higher even before commission; None if it is still higher at the largest cost accepted.
    placebo_sharpes : ndarray
    """

    p_value: float | None
    break_even_bps: float | None
    placebo_sharpes: Array


def ledger_sharpe(engine: "Engine", targets: Targets, cost_bps: float | None = None) -> float:
    """The net Sharpe ratio of `targets`, at the account's commission or at another."""
    account = engine.account if cost_bps is None else replace(engine.account, cost_bps=cost_bps)
    return float(curve_sharpe(run_ledger(engine.market, targets, account), engine.periods_per_year, account.cash_rate))


def draw_shifts(lengths: Sequence[int], count: int, seed: int) -> Array:
    """Circular shifts of shape (placebos, symbols), for label sequences of these lengths.

    Each placebo has one offset, so symbols that move together still do. A shorter sequence wraps it
    into its own range; one too short for any shift of `LEAST_SHIFT` is turned half-way.
    """
    sizes = np.asarray(lengths)
    choices = sizes - 2 * LEAST_SHIFT + 1
    offsets = np.random.default_rng(seed).permutation(max(choices.max(), 0))[:count, None]
    return np.where(choices > 0, LEAST_SHIFT + offsets % np.maximum(choices, 1), sizes // 2)


def rank_p_value(real: float, placebos: Array) -> float | None:
    """The share of all runs, the real one included, that did at least as well as the real one."""
    if len(placebos) < FEWEST_PLACEBOS:
        return None
    return float(1 + (placebos >= real - 1e-12).sum()) / (1 + len(placebos))


def break_even(engine: "Engine", strategy: Targets, benchmark: Targets) -> float | None:
    """See `Evidence.break_even_bps`."""

    def leads(cost_bps: float) -> bool:
        return ledger_sharpe(engine, strategy, cost_bps) > ledger_sharpe(engine, benchmark, cost_bps)

    if not leads(0.0):
        return 0.0
    low, high = 0.0, 1.0
    while leads(high):
        if high == MAX_COST_BPS:
            return None
        low, high = high, min(2 * high, MAX_COST_BPS)
    while high - low > 0.005:
        middle = (low + high) / 2
        low, high = (middle, high) if leads(middle) else (low, middle)
    return (low + high) / 2


def weigh_evidence(
    engine: "Engine", shifted: Callable[[Array], Targets], shifts: Array, benchmark: Targets, journal: Journal
) -> Evidence:
    """Test a strategy whose targets, with each symbol's labels shifted by so many bars, `shifted` gives."""
    real = shifted(np.zeros(shifts.shape[1], int))
    placebo = partial(_placebo, replace(engine, prices={}), shifted)
    placebos = np.array([each["sharpe"] for each in journal.run("placebo", placebo, list(shifts), "Running placebos")])
    return Evidence(rank_p_value(ledger_sharpe(engine, real), placebos), break_even(engine, real, benchmark), placebos)


def _placebo(engine: "Engine", shifted: Callable[[Array], Targets], shifts: Array) -> Record:
    return {"sharpe": np.array(ledger_sharpe(engine, shifted(shifts)))}
