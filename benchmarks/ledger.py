"""The ledger against vectorbt's `from_orders`: the same weights, sized at the close and filled at the next open."""

import numpy as np
import vectorbt
from timing import best_time, print_table

from kbars.data import simulate_prices
from kbars.strategies import Account, Market, Targets, run_ledger


def with_vectorbt(market, sizes, last_closes):
    portfolio = vectorbt.Portfolio.from_orders(
        market.closes,
        sizes,
        size_type="targetpercent",
        price=market.fills,
        val_price=last_closes,
        fees=Account.cost_bps / 1e4,
        init_cash=Account.cash,
        cash_sharing=True,
        group_by=True,
    )
    return np.ravel(portfolio.value())


def measure(n_bars, n_symbols, every):
    market = Market.from_prices(simulate_prices(n_bars, n_symbols, frequency="h"))
    steps = np.arange(0, n_bars - 1, every)
    weights = np.random.default_rng(0).uniform(0, 0.9 / n_symbols, (len(steps), n_symbols))
    sizes = np.full(market.closes.shape, np.nan)
    sizes[steps + 1] = weights
    last_closes = np.vstack([market.closes[:1], market.closes[:-1]])
    ours, curve = best_time(lambda: run_ledger(market, Targets(steps, weights, False), Account()), 20)
    theirs, equity = best_time(lambda: with_vectorbt(market, sizes, last_closes))
    np.testing.assert_allclose(curve.equity, equity, rtol=1e-6)
    cells = n_bars * n_symbols
    return (
        f"{n_bars:,} x {n_symbols}",
        every,
        f"{ours / cells * 1e9:.0f}",
        f"{theirs / cells * 1e9:.0f}",
        f"{theirs / ours:.0f}x",
    )


if __name__ == "__main__":
    header = ["Bars x symbols", "Bars between trades", "kbars, ns a bar and symbol", "vectorbt", "Ratio"]
    shapes = [(5000, 1), (200_000, 1), (5000, 100)]
    print_table("Ledger", header, (measure(*shape, every) for shape in shapes for every in (1, 20)))
