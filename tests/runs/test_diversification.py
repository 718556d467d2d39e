import numpy as np
import pandas as pd
import pytest

from kbars.runs.diversification import compare, diversification_verdict
from kbars.runs.draws import Draws


def draws(volatility=0.2, correlation=0.3, quarters=(0.2,) * 10):
    metrics = pd.DataFrame({"volatility": [volatility] * 20, "correlation": correlation})
    return Draws(metrics, pd.DataFrame(), pd.DataFrame(), pd.DataFrame(np.tile(quarters, (20, 1))))


@pytest.mark.parametrize(
    ("ours", "answer", "words"),
    [
        (draws(0.19, 0.25, [0.19] * 10), "Yes", "10 of 10 quarters (p < 0.001)"),
        (draws(0.19, 0.25, [0.19] * 8 + [0.21] * 2), "Partly", "8 of 10 quarters (p = 0.055)"),
        (draws(0.199, 0.25, [0.19] * 10), "No", "too small to count"),
        (draws(0.19, 0.31, [0.19] * 10), "No", "calmer stocks, not more varied"),
        (draws(0.19, np.nan, [0.19] * 10), "No", "calmer stocks, not more varied"),
        (draws(0.19, 0.25, [0.19] * 4), "Unknown", "5 quarters"),
    ],
)
def test_the_verdict_gives_the_reason_for_its_answer(ours, answer, words):
    verdict = diversification_verdict("own", {"own": ours, "random": draws()}, {"own": compare(ours, draws())})
    assert verdict.answer == answer and words in verdict.reason
