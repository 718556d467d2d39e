"""The plain answers that a trading result opens with."""

from .engine import Run
from .evidence import FEWEST_PLACEBOS, LEAST_SHIFT, SIGNIFICANCE
from .result import Verdict

SHARPE_MARGIN = 0.05  # a smaller lead does not matter: entering a few days apart can give it
FEWEST_BARS = 2 * LEAST_SHIFT + FEWEST_PLACEBOS - 1  # for a verdict; with fewer there are too few shifts for a p-value


def too_short(question: str, run: Run) -> Verdict | None:
    """The answer to any question about a run of so few bars that its figures are noise."""
    if (bars := len(run.equity)) >= FEWEST_BARS:
        return None
    reason = f"Only {bars} bars were traded, and a verdict needs {FEWEST_BARS}. Give a longer history."
    return Verdict(question, "Unknown", f"{reason} Yearly figures from so few mean little.")


def few(count: int, total: int) -> str:
    """How a sentence starts on a count that is small."""
    return f"Only {count:,} of {total:,}" if count else f"None of {total:,}"


def leads(ours: float, theirs: float) -> bool:
    """Whether one Sharpe ratio is above another by enough to matter."""
    return bool(ours > theirs + SHARPE_MARGIN)


def against_buy_and_hold(strategy: Run, benchmark: Run) -> Verdict:
    """Yes only if both the Sharpe ratio and the return are higher, by enough to matter."""
    question = "Did the strategy beat buy-and-hold after costs?"
    ours, theirs = strategy.metrics, benchmark.metrics
    if not strategy.orders.filled:
        return Verdict(question, "No", f"It never traded. Buy-and-hold returned {theirs['total_return']:,.1%}.")
    if unknown := too_short(question, strategy):
        return unknown
    # The margin in yearly return is the one that would move the benchmark's Sharpe ratio by its own.
    margins = {"sharpe": SHARPE_MARGIN, "cagr": SHARPE_MARGIN * theirs["volatility"] + 1e-9}
    wins = sum(ours[name] > theirs[name] + margin for name, margin in margins.items())
    alike = all(abs(ours[name] - theirs[name]) <= margin for name, margin in margins.items())
    reason = (
        f"Its Sharpe ratio was {ours['sharpe']:.2f} against {theirs['sharpe']:.2f}, "
        f"and it returned {ours['total_return']:,.1%} against {theirs['total_return']:,.1%}."
    )
    for name, words in (("sharpe", "Sharpe ratio"), ("cagr", "yearly return")):
        if wins == 1 and 0 < ours[name] - theirs[name] <= margins[name]:
            reason += f" The lead in {words} is too small to count."
    return Verdict(question, ("No", "Partly", "Yes")[wins], "It did about the same. " * alike + reason)


def against_luck(strategy: Run, control: Run, p_value: float | None, placebos: int) -> Verdict:
    """Yes only if the strategy stands out among its placebos and also beats the control."""
    question = "Did the clusters help beyond luck?"
    ours, theirs = strategy.metrics["sharpe"], control.metrics["sharpe"]
    if unknown := too_short(question, strategy):
        return unknown
    if p_value is None:
        return Verdict(question, "Unknown", f"The test needs {FEWEST_PLACEBOS} placebos, and {placebos} were run.")
    matched = round(p_value * (placebos + 1)) - 1
    found = f"placebos with shifted labels did as well (p = {p_value:.3f})"
    without = f"Without clusters the Sharpe ratio was {theirs:.2f}."
    if p_value > SIGNIFICANCE:
        reason = f"{matched:,} of {placebos:,} {found}, so there is no sign that the clusters earned anything."
        return Verdict(question, "No", f"{reason} {without}")
    found = f"{few(matched, placebos)} {found}"
    if not leads(ours, theirs):
        return Verdict(question, "No", f"{found}, but the same rule did as well with no clusters at all. {without}")
    caution = "This holds for one try; the best of many would look good by chance."
    return Verdict(question, "Yes", f"{found}. {without} {caution}")
