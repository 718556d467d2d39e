import naive
import numpy as np
from harness import OHLC, run, simulated, values, with_stale_opens
from hypothesis import given, settings
from hypothesis import strategies as st

from kbars.data import simulate_prices
from kbars.strategies import Account, CashBroker, Market, ScheduledStrategy, Targets, run_ledger

accounts = st.builds(
    Account,
    cost_bps=st.sampled_from([0, 2, 50]),
    slippage_bps=st.sampled_from([0, 20]),
    borrow_rate=st.sampled_from([0, 0.2]),
    cash_rate=st.sampled_from([0, 0.05]),
    max_exposure=st.sampled_from([1, 0.6]),
    whole_shares=st.booleans(),
)


def rough_prices(random, n_symbols):
    """Bars with large gaps, holidays, halts, late listings, early ends and stale opens."""
    frames = {}
    volatility = random.choice([0.3, 2.0])
    for symbol, bars in simulate_prices(90, n_symbols, seed=int(random.integers(1000)), volatility=volatility).items():
        jumps = np.cumprod(np.where(random.random(90) < 0.02, random.choice([0.3, 3.0], 90), 1))
        bars, keep = bars[OHLC].mul(jumps, axis=0), random.random(90) > 0.05
        start = random.choice([0, 30, 65, 90])
        keep[start : start + 25] = False
        frames[symbol] = with_stale_opens(bars[keep]) if random.random() < 0.3 else bars[keep]
    return frames


@settings(max_examples=250)
@given(st.integers(0, 10**6), st.integers(1, 5), accounts, st.booleans())
def test_equals_backtrader(seed, n_symbols, account, equal_slices):
    random = np.random.default_rng(seed)
    frames = rough_prices(random, n_symbols)
    market = Market.from_prices(frames)
    steps = np.sort(random.choice(len(market.days), random.integers(1, 40), replace=False))
    weights = random.choice([1, 1, 0, -1, 0.4, -0.3, 2, np.nan], (len(steps), n_symbols))
    targets = Targets(steps, weights, equal_slices)
    params = {"targets": targets, "max_exposure": account.max_exposure, "whole_shares": account.whole_shares}
    done, equity = run(
        frames, ScheduledStrategy, params, broker=CashBroker(account=account, since=market.days[steps[0]])
    )
    curve = run_ledger(market, targets, account)
    np.testing.assert_allclose(curve.equity, values(equity)[steps[0] :], rtol=1e-9, atol=1e-9 * account.cash)
    np.testing.assert_allclose(curve.traded.sum(), sum(abs(fill.shares * fill.price) for fill in done.execution.fills))
    assert done.orders.refused == 0


def test_equals_the_twin():
    bars, weights = simulated(), np.random.default_rng(0).uniform(-0.8, 0.8, 300)
    curve = run_ledger(
        Market.from_prices({"A": bars}), Targets(np.arange(300), weights[:, None], False), Account(cost_bps=10)
    )
    np.testing.assert_allclose(
        curve.equity, naive.account(bars["open"], bars["close"], weights, 1e5, 0.001), rtol=1e-12
    )
