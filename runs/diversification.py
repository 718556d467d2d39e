"""Did a way of picking diversify better than chance? The comparison, and its answer in words."""

import math
from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np

from .draws import Draws
from .evidence import SIGNIFICANCE
from .result import Verdict

_MATERIAL = 0.01  # of volatility; a smaller gain is not worth the turnover
_FEWEST_DRAWS, _FEWEST_QUARTERS = 19, 5  # below which no p-value can reach 5%


@dataclass(frozen=True)
class Comparison:
    """A method's draws against the random ones.

    All draws live through the same markets, so any gap between them looks certain if there are enough.
    The test counts calendar quarters instead.

    Attributes
    ----------
    volatility_gain, correlation_gain : float
        How much lower the median is than that of the random draws: as a share of it, and as a difference.
    calmer_quarters, quarters : int
        In how many quarters the mean draw was less volatile than the mean random one, and of how many.
    p_value : float
        The one-sided sign test of that count.
    answer : "Yes", "Partly", "No" or "Unknown"
        Yes needs a lower correlation, a gain in volatility of 1% that is also beyond the noise of drawing, and a
        p-value of at most 5%. Partly lacks only the last.
    """

    volatility_gain: float
    correlation_gain: float
    calmer_quarters: int
    quarters: int
    p_value: float
    answer: str


def compare(ours: Draws, chance: Draws) -> Comparison:
    """Set a method's draws beside the random ones."""
    medians, usual = ours.metrics.median(), chance.metrics.median()
    level = float(usual["volatility"]) or math.inf
    gain = float(usual["volatility"] - medians["volatility"]) / level
    variance = float(ours.metrics["volatility"].var() + chance.metrics["volatility"].var())
    noise = 2 * math.sqrt(math.pi / 2 * variance / len(ours.metrics)) / level  # two standard errors of a median
    gaps = (chance.volatility_by_quarter.mean() - ours.volatility_by_quarter.mean()).dropna()
    calmer, quarters = int((gaps > 1e-12).sum()), len(gaps)
    p_value = sum(math.comb(quarters, count) for count in range(calmer, quarters + 1)) / 2**quarters
    correlation_gain = float(usual["correlation"] - medians["correlation"])
    if len(ours.metrics) < _FEWEST_DRAWS or quarters < _FEWEST_QUARTERS:
        answer = "Unknown"
    elif gain < max(_MATERIAL, noise) or not correlation_gain > 0:
        answer = "No"
    else:
        answer = "Yes" if p_value <= SIGNIFICANCE else "Partly"
    return Comparison(gain, correlation_gain, calmer, quarters, p_value, answer)


def diversification_verdict(method: str, draws: Mapping[str, Draws], comparisons: Mapping[str, Comparison]) -> Verdict:
    """The answer for `method`, and in brief for the others."""
    found, ours, usual = comparisons[method], draws[method].metrics.median(), draws["random"].metrics.median()
    reason = (
        f"The median {method} portfolio had a volatility of {ours['volatility']:.1%} against {usual['volatility']:.1%} "
        f"for random picks, and was calmer in {found.calmer_quarters} of {found.quarters} quarters "
        f"(p {'< 0.001' if found.p_value < 0.001 else f'= {found.p_value:.3f}'})."
    )
    if np.isfinite(found.correlation_gain):
        reason += f" Its holdings' mean correlation was {ours['correlation']:.3f} against {usual['correlation']:.3f}."
    if found.answer == "No" and 0 < found.volatility_gain < _MATERIAL:
        reason += f" A gain of under {_MATERIAL:.0%} of the volatility is too small to count."
    if found.answer == "No" and found.volatility_gain >= _MATERIAL and not found.correlation_gain > 0:
        reason += " So it held calmer stocks, not more varied ones."
    if found.answer == "Unknown":
        reason += f" The test needs at least {_FEWEST_DRAWS} draws and {_FEWEST_QUARTERS} quarters."
    for name, other in comparisons.items():
        if name != method:
            side = "less" if other.volatility_gain > 0 else "more"
            reason += (
                f" By {name}: {other.answer.lower()}, {abs(other.volatility_gain):.1%} {side} volatile than chance."
            )
    return Verdict("Did clustering diversify better than chance?", found.answer, reason)


def sharpe_rank(sharpe: float, chance: Draws) -> float:
    """The p-value of one portfolio's Sharpe ratio: its rank among the random draws."""
    return (1 + int((chance.metrics["sharpe"] >= sharpe - 1e-9).sum())) / (1 + len(chance.metrics))


def earnings_verdict(
    ours: Mapping[str, float], benchmark: Mapping[str, float], chance: Draws, survivors_only: bool
) -> Verdict:
    """Yes only if the headline stands out among the random draws and also beats the whole universe."""
    p_value, n_draws = sharpe_rank(ours["sharpe"], chance), len(chance.metrics)
    reason = (
        f"Its Sharpe ratio was {ours['sharpe']:.2f}, and {round(p_value * (n_draws + 1)) - 1:,} of {n_draws:,} random "
        f"portfolios did as well (p = {p_value:.3f}). The equal-weighted universe had {benchmark['sharpe']:.2f}. "
        "This is one draw, fixed by the seed: another seed holds other names."
    )
    if survivors_only:
        reason += " The universe holds survivors only, which flatters every return."
    stands_out = p_value <= SIGNIFICANCE and ours["sharpe"] > benchmark["sharpe"]
    answer = "Unknown" if n_draws < _FEWEST_DRAWS else "Yes" if stands_out else "No"
    return Verdict("Did the headline portfolio earn more than chance?", answer, reason)
