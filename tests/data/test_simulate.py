import numpy as np
import pytest
from harness import OHLC, simulated


def test_seeded_and_possible():
    bars = simulated(seed=3)
    assert bars.equals(simulated(seed=3)) and not bars.equals(simulated(seed=4))
    assert bars["high"].equals(bars[OHLC].max(axis=1)) and bars["low"].equals(bars[OHLC].min(axis=1))


@pytest.mark.parametrize("edge", [0, -0.3])
def test_volatility_clusters_and_the_edge_is_as_planted(edge):
    bars = simulated(30_000, edge=edge)
    bodies = np.log(bars["close"] / bars["open"])
    assert bodies.autocorr() == pytest.approx(edge, abs=0.03)
    assert bodies.abs().autocorr(5) > 0.1
    assert np.log(bars["close"]).diff().std() * 252**0.5 == pytest.approx(0.2, rel=0.1)
