"""The candle study's answers, in plain words."""

from collections.abc import Sequence

import numpy as np

from ..base.arrays import Array
from ..data.prices import name_symbols
from .candle_symbol import SymbolStudy
from .dependence import FEWEST_SHIFTED
from .evidence import SIGNIFICANCE
from .result import Verdict

_SIZE = "In sample, do clusters foretell the next size?"
_DIRECTION = "In sample, do they foretell the next direction?"
_HOLDS = "Does the matrix hold out of sample?"


def verdicts_for_one(study: SymbolStudy) -> list[Verdict]:
    """The three answers for one symbol."""
    ranges, bodies = study.clusters["next_range_bps"], study.clusters["next_body_bps"]
    size = f"The next range averages {ranges.min():,.1f} to {ranges.max():,.1f} bp, by cluster."
    direction = f"The next body averages {bodies.min():+,.1f} to {bodies.max():+,.1f} bp, by cluster."
    return [
        _tested(_SIZE, study.tests["size"].p_value, size, "labels shifted in time"),
        _tested(_DIRECTION, study.tests["direction"].p_value, direction, "random flips of their signs"),
        _holds(study.out_of_sample),
    ]


def verdicts_for_many(studies: Sequence[SymbolStudy]) -> list[Verdict]:
    """The same for several symbols, with an allowance for the number of tries."""
    symbols, scores = np.array([study.symbol for study in studies]), [study.out_of_sample for study in studies]
    holds = _counted(_HOLDS, symbols, [score["p_value"] for score in scores])
    beaten = sum(score["ewma"] < score["matrix"] for score in scores)
    return [
        _counted(_SIZE, symbols, [study.tests["size"].p_value for study in studies]),
        _counted(_DIRECTION, symbols, [study.tests["direction"].p_value for study in studies]),
        Verdict(
            _HOLDS,
            "Partly" if holds.answer == "Yes" and beaten else holds.answer,
            f"{holds.reason} A plain EWMA of the range forecast the next cluster better for {beaten:,}.",
        ),
    ]


def spell_p(p_value: float) -> str:
    """A p-value for a sentence."""
    return "p < 0.001" if p_value < 0.001 else f"p = {p_value:.3f}"


def _tested(question: str, p_value: float | None, found: str, null: str) -> Verdict:
    if p_value is None:
        return Verdict(question, "Unknown", f"{found} The test needs {FEWEST_SHIFTED} bars.")
    if p_value > SIGNIFICANCE:
        return Verdict(question, "No", f"{found} That is within what {null} give ({spell_p(p_value)}).")
    return Verdict(question, "Yes", f"{found} That is more than {null} give ({spell_p(p_value)}).")


def _holds(score: dict[str, float]) -> Verdict:
    if np.isnan(score["matrix_skill"] + score["p_value"]):
        return Verdict(_HOLDS, "Unknown", "There are too few bars, or too few kinds of candle, after the first window.")

    def change(name: str) -> str:
        return f"{'cut' if score[name] > 0 else 'raised'} it by {abs(score[name]):.1%}"

    reason = (
        f"Against the log-loss of the clusters' frequencies alone, the rolling matrix {change('matrix_skill')} "
        f"({spell_p(score['p_value'])} for a gain). A plain EWMA of the range {change('ewma_skill')}."
    )
    answer = "No" if score["p_value"] > SIGNIFICANCE else "Partly" if score["ewma"] < score["matrix"] else "Yes"
    return Verdict(_HOLDS, answer, reason)


def _counted(question: str, symbols: Array, p_values: Sequence[float | None]) -> Verdict:
    from scipy.stats import false_discovery_control

    values = np.array(p_values, float)
    symbols, values = symbols[~np.isnan(values)], values[~np.isnan(values)]
    if not len(values):
        return Verdict(question, "Unknown", "No symbol has enough bars for the test.")
    found = symbols[false_discovery_control(values) <= SIGNIFICANCE].tolist()
    reason = f"That is so for {len(found):,} of {len(values):,} symbols tested, "
    reason += f"at a false discovery rate of {SIGNIFICANCE:.0%}" + (f": {name_symbols(found)}." if found else ".")
    return Verdict(question, "Yes" if len(found) == len(values) else "Partly" if found else "No", reason)
