"""The six summary metrics, as array code over the last axis. They equal quantstats' own."""

import numpy as np
import pandas as pd

from ..base.arrays import Array
from ..strategies.ledger import Curve
from ..strategies.settings import Account

METRIC_FORMATS = {
    "total_return": ",.1%",
    "cagr": ",.1%",
    "volatility": ".1%",
    "sharpe": ".2f",
    "max_drawdown": ".1%",
    "turnover": ",.1f",
}


def returns_of(equity: Array) -> Array:
    """Simple returns from close to close. Ruin is a return of -100%, and nothing comes after it."""
    if equity.min() > 0:
        return equity[..., 1:] / equity[..., :-1] - 1
    equity = np.where(np.minimum.accumulate(equity, axis=-1) > 0, equity, 0.0)
    before = equity[..., :-1]
    return np.divide(np.diff(equity), before, out=np.zeros_like(before), where=before > 0)


def interest_rates(days: Array, account: Account) -> Array:
    """What idle cash earns from each of these day numbers to the next, as a fraction."""
    return account.cash_rate / 365 * np.diff(days)


def sharpe(returns: Array, periods_per_year: float, cash_rate: float = 0.0) -> Array:
    """The yearly Sharpe ratio in excess of `cash_rate`; 0 for returns that never vary."""
    excess = returns.mean(axis=-1) - ((1 + cash_rate) ** (1 / periods_per_year) - 1)
    deviation = returns.std(axis=-1, ddof=1)
    return excess * np.sqrt(periods_per_year) / np.where(deviation > 1e-14, deviation, np.inf) + 0.0


def drawdown(returns: Array) -> Array:
    """How far below its highest earlier level the account stands after each return, as a negative fraction."""
    growth = np.cumprod(1 + returns, axis=-1)
    return growth / np.maximum(np.maximum.accumulate(growth, axis=-1), 1) - 1


def curve_sharpe(curve: Curve, periods_per_year: float, cash_rate: float) -> Array:
    """`sharpe` of an account. One that never trades holds only cash, and scores 0."""
    return sharpe(returns_of(curve.equity), periods_per_year, cash_rate) * curve.traded.any(axis=-1) + 0.0


def metrics(curve: Curve, periods_per_year: float, cash_rate: float = 0.0) -> dict[str, Array]:
    """All six, as fractions. Turnover is the value bought and sold in a year, over equity."""
    returns, before = returns_of(curve.equity), curve.equity[..., :-1]
    years, growth = returns.shape[-1] / periods_per_year, np.prod(1 + returns, axis=-1)
    with np.errstate(over="ignore"):
        cagr = growth ** (1 / years) - 1
    return {
        "total_return": growth - 1,
        "cagr": cagr,
        "volatility": returns.std(axis=-1, ddof=1) * np.sqrt(periods_per_year),
        "sharpe": curve_sharpe(curve, periods_per_year, cash_rate),
        "max_drawdown": drawdown(returns).min(axis=-1),
        "turnover": (curve.traded[..., 1:] / np.where(before > 0, before, np.inf)).sum(axis=-1) / years,
    }


def returns_by_year(returns: pd.DataFrame) -> pd.DataFrame:
    """Each column of dated returns, compounded over each calendar year."""
    years = pd.Series(returns.index).dt.year.to_numpy()
    return pd.DataFrame((1 + returns).groupby(years).prod() - 1).rename_axis("year")
