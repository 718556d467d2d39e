import numpy as np
import pandas as pd
import pytest
from harness import simulated
from hypothesis import given
from hypothesis import strategies as st

from kbars.base import KbarsError
from kbars.runs.folds import Folds, plan_folds
from kbars.runs.metrics import returns_of, sharpe
from kbars.runs.selection import NO_CHOICE, Selector
from kbars.runs.settings import WalkSettings
from kbars.strategies import Account, Market, Targets

DATES = pd.bdate_range("2010-01-01", periods=900)


@pytest.mark.parametrize("anchored", [False, True])
def test_folds_in_bars_are_skfolios(anchored):
    from skfolio.model_selection import WalkForward

    folds = plan_folds(DATES, 99, WalkSettings(train=200, test=70, gap=3, anchored=anchored))
    splitter = WalkForward(70, 200, expand_train=anchored, reduce_test=True, purged_size=3)
    theirs = [(train[0], train[-1], test[0], test[-1]) for train, test in splitter.split(np.zeros((800, 1)))]
    assert (DATES[100:].to_numpy()[theirs] == folds.frame(DATES).to_numpy()).all()


def test_calendar_folds_follow_the_calendar():
    folds = plan_folds(DATES, 0, WalkSettings(train="1y", test="6 months", gap=0)).frame(DATES).astype(str)
    assert folds.iloc[0].tolist() == ["2010-01-04", "2010-12-31", "2011-01-03", "2011-06-30"]
    assert folds.iloc[2].tolist() == ["2010-12-31", "2011-12-30", "2012-01-02", "2012-06-29"]


@given(st.sampled_from([60, "3m", "20w"]), st.sampled_from([1, 33, "1d", "2w", "1y"]), st.integers(0, 9), st.booleans())
def test_test_spans_tile_and_new_bars_change_no_old_fold(train, test, gap, anchored):
    settings = WalkSettings(train=train, test=test, gap=gap, anchored=anchored)
    short, long = plan_folds(DATES[:200], 20, settings), plan_folds(DATES[:260], 20, settings)
    assert (long.test_from[1:] == long.test_to[:-1]).all() and long.test_to[-1] == 259
    assert (long.test_from - long.train_to == gap).all() and (long.train_from >= 20).all()
    for part in ("train_from", "train_to", "test_from"):
        assert (getattr(short, part) == getattr(long, part)[: len(short)]).all()


@pytest.mark.parametrize(
    ("settings", "words"),
    [
        ({"train": 900}, "Too few bars"),
        ({"train": "9999y"}, "Too few bars"),
        ({"train": "3d"}, "Make train longer"),
        ({"test": "soon"}, "such as 90d"),
        ({"test": 0}, "test must be"),
        ({"gap": -1}, "gap must be"),
    ],
)
def test_bad_spans_are_refused(settings, words):
    with pytest.raises(KbarsError, match=words):
        plan_folds(DATES, 0, WalkSettings(**settings))


def selector(account=Account()):  # noqa: B008
    folds = Folds(*np.array([[0, 10, 20, 30], [8, 18, 28, 38], [10, 20, 30, 40], [20, 30, 40, 59]]))
    return Selector(Market.from_prices({"A": simulated(60)}), account, 252, folds, np.ones(4, bool))


@given(st.integers(0, 1000), st.sampled_from([0, 0.05]))
def test_span_sharpes_equal_the_plain_formula(seed, cash_rate):
    random = np.random.default_rng(seed)
    equity = np.cumprod(1 + 0.02 * random.standard_normal(60))
    starts, ends = random.integers(0, 28, 5), random.integers(30, 60, 5)
    plain = [sharpe(returns_of(equity[start : end + 1]), 252, cash_rate) for start, end in zip(starts, ends)]
    assert selector(Account(cash_rate=cash_rate)).sharpes(equity, starts, ends) == pytest.approx(plain, abs=1e-9)


def test_idle_cash_scores_nothing_and_ruin_is_never_chosen():
    chooser = selector(Account(cash_rate=0.05))
    idle = Targets(np.array([0]), np.zeros((1, 1)), True)
    assert (chooser.training_sharpes([idle]) == 0).all()
    ruined = np.r_[1 + np.arange(25) % 2, np.full(35, -1.0)]
    assert np.isneginf(chooser.sharpes(ruined, np.array([0, 10, 30]), np.array([20, 30, 50]))).tolist() == [0, 1, 1]


def test_a_tie_goes_to_the_favourite():
    scores = np.array([[1, 1, 0], [2, 1, 2], [0, 0, 3], [-np.inf] * 3])
    assert selector().choose(scores, 1).tolist() == [1, 0, 2, 1]


def test_a_switch_moves_to_the_latest_row_and_staying_adds_no_rebalance():
    first = Targets(np.array([0, 15, 25, 45]), np.array([[0.1], [0.2], [0.3], [0.4]]), False)
    second = Targets(np.array([5, 28, 35, 50]), np.array([[0.6], [0.7], [0.8], [0.9]]), False)
    joined = selector().join([first, second], np.array([0, 0, 1, NO_CHOICE]))
    assert joined.steps.tolist() == [10, 15, 25, 30, 35, 40] and not joined.equal_slices
    np.testing.assert_array_equal(joined.weights[:, 0], [0.1, 0.2, 0.3, 0.7, 0.8, np.nan])
