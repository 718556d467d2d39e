"""A whole `walk_forward` of 12 settings against warm-started scikit-learn in backtrader, one run for each setting.

The peer labels the same features, keeps the same matrix and trades the same rules. It fits no challengers, and
its time leaves out the choosing, the joined run and every statistic. The two searches cannot be equal, since each
k-means finds its own local optimum; instead both must find a planted edge of about the same size.
"""

import time
from itertools import product

import backtrader as bt
import numpy as np
from sklearn.cluster import KMeans
from threadpoolctl import threadpool_limits
from timing import best_time, print_table

from kbars.data import simulate_prices
from kbars.runs import walk_forward

GRID = {"n_clusters": [3, 5, 7], "window": [250, 500], "rule": ["long-flat", "long-short"]}


class ByHand(bt.Strategy):
    params = {"n_clusters": 5, "window": 500, "rule": "long-flat"}

    def start(self):
        self.points, self.opens, self.equity, self.centroids, self.held = [], [], [], None, 0

    def next(self):
        bar, k, window = self.data, self.p.n_clusters, self.p.window
        self.points.append((bar.high[0] / bar.open[0], bar.low[0] / bar.open[0], bar.close[0] / bar.open[0]))
        self.opens.append(bar.open[0])
        self.equity.append(self.broker.getvalue())
        if len(self.points) < window:
            return
        start = "k-means++" if self.centroids is None else self.centroids
        model = KMeans(k, init=start, n_init=1, random_state=0).fit(np.array(self.points[-window:]))
        self.centroids, labels, opens = model.cluster_centers_, model.labels_, np.array(self.opens[-window:])
        followers = np.bincount(labels[1:][labels[:-1] == labels[-1]], minlength=k)
        odds = (followers + 50 * np.bincount(labels, minlength=k) / window) / (followers.sum() + 50)
        worth = np.bincount(labels[:-1], opens[1:] / opens[:-1] - 1, k) / np.bincount(labels[:-1], minlength=k).clip(1)
        expected, low = odds @ worth, -1 if self.p.rule == "long-short" else 0
        weight = 1 if expected > 4e-4 else low if expected < -4e-4 else self.held
        if weight != self.held:
            self.order_target_percent(target=0.95 * weight)
            self.held = weight


def by_hand(bars):
    """Each setting's Sharpe ratio after the first 1,000 bars."""
    sharpes = []
    for values in product(*GRID.values()):
        cerebro = bt.Cerebro(stdstats=False)
        cerebro.adddata(bt.feeds.PandasData(dataname=bars))
        cerebro.addstrategy(ByHand, **dict(zip(GRID, values)))
        cerebro.broker.setcash(1e9)
        cerebro.broker.setcommission(commission=2e-4)
        equity = np.array(cerebro.run()[0].equity[1000:])
        returns = equity[1:] / equity[:-1] - 1
        sharpes.append(returns.mean() / returns.std() * 252**0.5)
    return np.array(sharpes)


def measure(name, prices):
    def ours(**tests):
        return best_time(lambda: walk_forward(prices, grid=GRID, features="ratios", jobs=1, **tests), 3)

    (alone, result), (whole, _) = ours(placebos=0, seeds=1), ours()
    with threadpool_limits(1):
        start = time.perf_counter()
        sharpes = by_hand(next(iter(prices.values())))
        theirs = time.perf_counter() - start
    assert abs(sharpes.mean() - result.by_setting["sharpe"].mean()) < 0.2, (sharpes, result.by_setting)
    return name, f"{theirs:.1f}", f"{alone:.2f}", f"{theirs / alone:.0f}x", f"{whole:.2f}", f"{theirs / whole:.0f}x"


if __name__ == "__main__":
    print_table(
        "A walk-forward of 12 settings on 5,000 bars, one thread, in seconds",
        ["Bars", "scikit-learn in backtrader", "kbars", "Ratio", "kbars with 199 placebos and 5 seeds", "Ratio"],
        (
            measure(name, simulate_prices(5000, edge=edge, seed=7))
            for name, edge in (("Noise", 0), ("A planted edge, traded almost daily", -0.3))
        ),
    )
