"""The plain answers that a trading result opens with."""

from .engine import Run
from .evidence import SIGNIFICANCE
from .result import Verdict


def against_buy_and_hold(strategy: Run, benchmark: Run) -> Verdict:
    """Yes only if both the Sharpe ratio and the total return are higher."""
    question, ours, theirs = (
        "Did the strategy beat buy-and-hold after costs?",
        strategy.metrics,
        benchmark.metrics,
    )
    if not strategy.orders.filled:
        return Verdict(question, "No", f"It never traded. Buy-and-hold returned {theirs['total_return']:,.1%}.")
    wins = sum(ours[name] > theirs[name] + 1e-9 for name in ("sharpe", "total_return"))
    reason = (
        f"Its Sharpe ratio was {ours['sharpe']:.2f} against {theirs['sharpe']:.2f}, "
        f"and it returned {ours['total_return']:,.1%} against {theirs['total_return']:,.1%}."
    )
    return Verdict(question, ("No", "Partly", "Yes")[wins], reason)


def against_luck(strategy: Run, control: Run, p_value: float | None, placebos: int) -> Verdict:
    """Yes only if the strategy stands out among its placebos and also beats the control."""
    question, ours, theirs = (
        "Did the clusters help beyond luck?",
        strategy.metrics["sharpe"],
        control.metrics["sharpe"],
    )
    if p_value is None:
        return Verdict(
            question,
            "Unknown",
            f"Only {placebos} placebos were run. The test needs at least 19, and 120 bars after warm-up.",
        )
    matched = round(p_value * (placebos + 1)) - 1
    found = f"{matched:,} of {placebos:,} placebos with shifted labels did as well (p = {p_value:.3f})"
    without = f"Without clusters the Sharpe ratio was {theirs:.2f}."
    if p_value > SIGNIFICANCE:
        return Verdict(question, "No", f"{found}, so there is no sign that the clusters earned anything. {without}")
    if ours <= theirs:
        return Verdict(question, "No", f"Only {found}, but the same rule did better with no clusters at all. {without}")
    return Verdict(
        question,
        "Yes",
        f"Only {found}. {without} This holds for one try; the best of many would look good by chance.",
    )
