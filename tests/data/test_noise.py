import numpy as np
import pandas as pd
import pytest
from harness import OHLC, make_bars, simulated, with_stale_opens

from kbars.data import simulate_prices
from kbars.data.noise import flip_signs


def returns(bars):
    return np.log(bars["close"]).diff().dropna()


def test_direction_goes_while_volatility_and_drift_stay():
    bars = simulated(4000, edge=-0.4, drift=0.3)
    noise = flip_signs({"A": bars}, 1)["A"]
    assert returns(bars).autocorr() < -0.25
    assert abs(np.mean([returns(flip_signs({"A": bars}, seed)["A"]).autocorr() for seed in range(40)])) < 0.015
    assert np.corrcoef(returns(bars).abs(), returns(noise).abs())[0, 1] > 0.98
    assert noise["close"].iloc[[0, -1]].tolist() == pytest.approx(bars["close"].iloc[[0, -1]].tolist(), rel=1e-11)
    assert (noise["high"] == noise[OHLC].max(axis=1)).all()
    assert (noise["low"] == noise[OHLC].min(axis=1)).all()
    assert noise["volume"].equals(bars["volume"])


def test_a_mirrored_bar_swaps_its_wicks():
    bars = make_bars([100] * 200, [101] * 200).assign(high=103.0)
    noise = flip_signs({"A": bars}, 0)["A"]
    upper = (noise["high"] / noise["close"]).to_numpy()
    lower = (noise["open"] / noise["low"]).to_numpy()
    assert upper * lower == pytest.approx(103 / 101)
    assert 70 < (lower > 1).sum() < 130


def test_symbols_share_one_coin_for_each_date_whatever_their_calendars():
    first, second = simulate_prices(1500, 2, correlation=0.8).values()
    noise = flip_signs({"A": first, "B": second.iloc[400:][["close"]]}, 3)
    assert list(noise["B"]) == ["close"]
    assert returns(noise["A"]).corr(returns(noise["B"])) == pytest.approx(
        returns(first).corr(returns(second[400:])), 0.02
    )


def test_stale_opens_stay_stale():
    bars = simulated(600)
    noise = flip_signs({"A": pd.concat([with_stale_opens(bars)[:300], bars[300:]])}, 0)["A"]
    assert noise["open"].iloc[1:300].tolist() == noise["close"].iloc[:299].tolist()


def test_the_seed_fixes_the_noise():
    prices = simulate_prices(50)
    assert flip_signs(prices, 1)["SIM"].equals(flip_signs(prices, 1)["SIM"])
    assert not flip_signs(prices, 1)["SIM"].equals(flip_signs(prices, 2)["SIM"])


@pytest.mark.parametrize("n_bars", [1, 5])
def test_constant_prices_are_left_alone(n_bars):
    bars = make_bars([7] * n_bars, [7] * n_bars)
    assert flip_signs({"A": bars}, 0)["A"].equals(bars)
