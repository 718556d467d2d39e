import backtrader as bt
import numpy as np
import pytest
from harness import make_bars, run, simulated, values, with_stale_opens

from kbars.base import KbarsError
from kbars.strategies import Account, CashBroker, ScheduledStrategy, Targets


def trade(frames, decisions, broker=None, params=(), **options):
    """Trade {step: weights}, on kbars' broker with no costs unless another is given."""
    targets = Targets(np.array(list(decisions)), np.array(list(decisions.values()), float), equal_slices=False)
    broker = broker or CashBroker(account=Account(cash=1000, cost_bps=0))
    return run(frames, ScheduledStrategy, {"targets": targets, **dict(params)}, broker=broker, **options)


def plain(cash=1000, commission=0.0):
    broker = bt.brokers.BackBroker(cash=cash)
    broker.setcommission(commission)
    return broker


def fills(strategy):
    return [(fill.feed, pytest.approx(fill.shares), pytest.approx(fill.price)) for fill in strategy.execution.fills]


ROTATION = {"A": make_bars([100] * 6, [100] * 6), "B": make_bars([50] * 3 + [52.5] * 3, [50] * 3 + [52.5] * 3)}


@pytest.mark.parametrize("order", ["AB", "BA"])
def test_a_full_rotation_over_a_gap_is_cut_to_the_cash(order):
    frames, (first, then) = {name: ROTATION[name] for name in order}, np.eye(2)[[order.index("A"), order.index("B")]]
    broker = CashBroker(account=Account(cash=1000, cost_bps=10))
    done, cash = trade(frames, {0: first, 2: then}, broker, read=lambda s: s.broker.getcash())
    assert done.getpositionbyname("B").size == pytest.approx(1000 / 1.001 * 0.999 / 1.001 / 52.5)
    assert values(cash).min() >= 0 and (done.orders.refused, done.orders.cut) == (0, 1)


def test_a_plain_broker_refuses_so_the_order_is_resized_sent_again_and_counted():
    done, _ = trade(ROTATION, {0: [1, 0], 2: [0, 1]}, plain(commission=0.001))
    assert (done.orders.refused, done.orders.filled) == (1, 3)
    assert 0.98 < done.getpositionbyname("B").size * 52.5 / done.broker.getvalue() < 1


def test_a_feed_of_closes_alone_fills_at_the_next_close_and_says_so():
    done, _ = trade({"A": make_bars([10, 20, 8], [10, 20, 8])[["close"]]}, {0: [0.25]})
    assert [(fill.price, fill.kind) for fill in done.execution.fills] == [(20, "close")]


@pytest.mark.parametrize("own", [True, False])
def test_half_short_to_half_long_by_hand(own):
    broker = CashBroker(account=Account(cash=1000, cost_bps=10)) if own else plain(commission=0.001)
    done, _ = trade({"A": make_bars([100, 101, 96, 99], [100, 95, 98, 99])}, {0: [-0.5], 1: [0.5]}, broker)
    cash = 1000 + 5 * 101 * 0.999
    shares = 0.5 * (cash - 5 * 95) / 95
    assert done.position.size == pytest.approx(shares)
    assert done.broker.getcash() == pytest.approx(cash - (5 + shares) * 96 * 1.001)


def test_slippage_borrow_and_interest_by_hand():
    account = Account(cash=1000, cost_bps=0, slippage_bps=100, borrow_rate=0.365, cash_rate=0.0365)
    bars = make_bars([100, 100, 104], [100, 104, 104], start="2020-01-02")  # Thursday, Friday, Monday
    done, _ = trade({"A": bars}, {0: [-0.5]}, CashBroker(account=account))
    friday = 1000.1 + 5 * 99
    assert done.broker.getcash() == pytest.approx(friday + 3 * (0.0001 * (friday - 520) - 0.001 * 520))


def test_whole_shares_and_the_cap():
    frames = {"A": make_bars([30] * 3, [30] * 3), "B": make_bars([70] * 3, [70] * 3)}
    done, _ = trade(frames, {0: [2, -2]}, params={"whole_shares": True, "max_exposure": 0.8})
    assert fills(done) == [(1, -5, 70), (0, 13, 30)]


def test_a_short_that_grows_is_cut_back():
    prices = 100 * 1.02 ** np.arange(60)
    _, gross = trade(
        {"A": make_bars(prices / 1.005, prices)},
        {0: [-1]},
        read=lambda s: -s.position.size * s.data[0] / s.broker.getvalue(),
    )
    assert 1 < values(gross).max() < 1.16


@pytest.mark.parametrize("broker", [None, plain])
def test_ruin_closes_everything_for_good(broker):
    prices = [100, 100, 300, 310, 50, 40, 30]
    done, equity = trade({"A": make_bars(prices, prices)}, {0: [-1], 4: [1]}, broker and broker())
    assert done.execution.ruined and fills(done) == [(0, -10, 100), (0, 10, 310)]
    assert values(equity)[-1] == pytest.approx(-1100)


@pytest.mark.parametrize("runonce", [True, False])
def test_a_held_feed_that_ends_is_settled_afterwards_and_nothing_stays_pending(runonce):
    frames = {"A": simulated(60), "B": simulated(30, seed=1)}
    done, _ = trade(frames, {0: [0, 0.5], 29: [0, 0.2]}, plain(), runonce=runonce)
    last = done.execution.fills[-1]
    assert (last.kind, last.price) == ("write-off", pytest.approx(frames["B"]["close"].iloc[-1]))
    assert last.day > bt.date2num(frames["B"].index[-1]) + 14
    assert not done.getpositionbyname("B").size and not done.broker.get_orders_open() and done.orders.unfilled == 1


def test_a_long_halt_does_not_dodge_the_loss():
    prices = np.repeat([100, 40], 30)
    halted = make_bars(prices, prices).drop(make_bars(prices, prices).index[5:30])
    _, equity = trade({"A": make_bars([1] * 60, [1] * 60), "B": halted}, {0: [0, 0.5]})
    assert values(equity)[[29, 30, 59]] == pytest.approx([1000, 700, 700])


@pytest.mark.parametrize("broker", [None, plain])
@pytest.mark.parametrize("runonce", [True, False])
def test_an_order_for_the_next_close_waits_out_a_holiday(broker, runonce):
    stale = with_stale_opens(simulated(40, seed=1)).drop(simulated(40).index[31])
    done, _ = trade({"A": simulated(40), "B": stale}, {30: [0, 0.5]}, broker and broker(), runonce=runonce)
    assert [(fill.kind, fill.price) for fill in done.execution.fills] == [
        ("close", pytest.approx(stale["close"].iloc[31]))
    ]


@pytest.mark.parametrize("feed", [{}, {"feed": bt.feeds.PandasData}], ids=["BarFeed", "PandasData"])
def test_closes_alone_fill_at_the_next_close(feed):
    done, equity = trade({"A": make_bars([1] * 3, [100, 110, 121])[["close"]]}, {0: [0.5]}, **feed)
    assert fills(done) == [(0, 5, 110)] and values(equity)[-1] == pytest.approx(1055)


def test_blanks_before_listing_and_after_delisting():
    frames = {"A": simulated(80), "B": simulated(80, seed=1).iloc[20:50].reindex(simulated(80).index)}
    done, equity = trade(frames, {0: [0.5, 0.5]}, plain())
    assert np.isfinite(values(equity)).all() and done.orders.written_off == 1
    with pytest.raises(KbarsError, match="B 2000-01-03: close is nan"):
        trade(frames, {0: [0.5, 0.5]}, feed=bt.feeds.PandasData)


def test_a_cheating_broker_never_fills_on_the_deciding_bar():
    broker, bars = plain(), make_bars([100, 90, 80], [95, 85, 75])
    broker.set_coc(True)
    assert fills(trade({"A": bars}, {0: [0.19]}, broker)[0]) == [(0, 2, 90)]
    with pytest.raises(KbarsError, match="cheat_on_open"):
        trade({"A": bars.iloc[[0, 2]], "B": bars}, {0: [0.5, 0]}, plain(), cheat_on_open=True)


def test_least_memory_is_refused_where_backtrader_would_lose_bars():
    frames = {"A": simulated(40), "B": simulated(40).drop(simulated(40).index[20])}
    with pytest.raises(KbarsError, match="exactbars=-1"):
        trade(frames, {0: [0.5, 0.5]}, exactbars=1)
