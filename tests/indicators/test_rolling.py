import gc
import re
import sys
import tracemalloc

import backtrader as bt
import numpy as np
import pytest
from harness import Holder, LiveFeed, run, simulated, values

from kbars.base import KbarsError
from kbars.data import BarFeed
from kbars.indicators import CandleModel, FollowOn, RollingKMeans, label_bars
from kbars.reports import plot_cerebro

SMALL = {"n_clusters": 3, "window": 40}
LINES = ["label", "inertia", "adopted", "expected_return", "volatility"]

both_paths = pytest.mark.parametrize("runonce", [True, False])


def read_lines(holder):
    return [line[0] for line in holder.held[-1].lines]


def lines(frames, settings=SMALL, indicator=FollowOn, **options):
    return run(frames, Holder, {"indicator": indicator, "settings": settings}, **{"read": read_lines, **options})


@both_paths
def test_a_feed_that_lacks_dates_gets_the_labels_of_a_solo_run(runonce):
    full, holed = simulated(seed=1), simulated(seed=2).drop(simulated().index[[60, 61, 150]])
    trace = lines({"A": full, "B": holed}, runonce=runonce)[1]
    np.testing.assert_array_equal([trace[date] for date in holed.index], label_bars(holed, **SMALL)[LINES])


@both_paths
def test_centroids_and_matrix_are_those_of_the_current_bar(runonce):
    bars, model = simulated(), CandleModel(**SMALL)
    model.update(bars.iloc[:100])
    trace = lines(
        {"A": bars}, read=lambda s: (s.held[0].centroids, s.held[0].matrix, s.held[0].names), runonce=runonce
    )[1]
    np.testing.assert_equal(trace[bars.index[99]], (model.centroids, model.matrix, model.names))


@both_paths
def test_resumes_from_a_state_saved_in_mid_run(tmp_path, runonce):
    bars = simulated()
    lines({"A": bars}, read=lambda s: len(s) == 150 and s.held[0].save(tmp_path / "state"), runonce=runonce)
    resumed = lines({"A": bars.iloc[150:]}, {"state": tmp_path / "state"}, runonce=runonce)[1]
    np.testing.assert_array_equal(values(resumed), label_bars(bars, **SMALL)[LINES].iloc[150:])
    with pytest.raises(KbarsError, match="was saved as"):
        lines({"A": bars}, {"state": tmp_path / "state", "window": 41})


class Reader(Holder):
    def start(self):
        self.labels = []

    def next(self):
        self.labels.append(int(self.held[0].label[0]))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("mode", [{}, {"runonce": False}, {"preload": False}])
def test_next_waits_for_the_first_label_after_a_resume_or_a_late_feature(tmp_path, mode):
    bars, model = simulated(), CandleModel(**SMALL)
    bars["mood"] = bars["close"].pct_change(30)
    model.update(bars.iloc[:150])
    model.save(tmp_path / "state")

    def labels(frame, **settings):
        return run({"A": frame}, Reader, {"indicator": FollowOn, "settings": settings}, **mode)[0].labels

    assert labels(bars.iloc[140:], state=tmp_path / "state") == label_bars(bars, **SMALL)["label"].iloc[150:].tolist()
    late = {"features": ["mood"], **SMALL}
    assert labels(bars, **late) == label_bars(bars, **late)["label"].dropna().tolist()


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("factor", [None, 100])
@both_paths
def test_an_average_of_a_resumed_indicator_starts_after_the_bars_passed_over(tmp_path, runonce, factor):
    class Smoothed(bt.Strategy):
        def __init__(self):
            line = FollowOn(state=tmp_path / "state").expected_return
            self.mean, self.seen = bt.ind.EMA(line * factor if factor else line, period=5), []

        def next(self):
            self.seen.append(self.mean[0])

    bars, model = simulated(), CandleModel(**SMALL)
    model.update(bars.iloc[:150])
    model.save(tmp_path / "state")
    seen = run({"A": bars.iloc[140:]}, Smoothed, runonce=runonce)[0].seen
    assert len(seen) == 146 and np.isfinite(seen).all()
    assert run({"A": bars.iloc[150:]}, Smoothed, preload=False)[0].seen == pytest.approx(seen)
    with pytest.warns(UserWarning, match="can stay NaN"):
        run({"A": bars.iloc[140:]}, Smoothed, preload=False)


def test_a_run_too_short_for_any_label_says_so():
    with pytest.warns(UserWarning, match="needs 500 bars, and no feed has over 300"):
        run({"A": simulated()}, Holder, {"indicator": FollowOn})


@both_paths
def test_features_from_a_column_and_from_another_indicator(runonce):
    class Mixed(bt.Strategy):
        def __init__(self):
            self.held = [FollowOn(features=["Mood", bt.ind.Momentum(period=5)], **SMALL)]

        def nextstart(self):
            self.first = len(self)

    bars = simulated().assign(mood=np.random.default_rng(0).normal(size=300))
    done, trace = run({"A": bars}, Mixed, read=read_lines, runonce=runonce)
    expected = label_bars(bars.assign(change=bars["close"].diff(5)), features=["mood", "change"], **SMALL)
    np.testing.assert_array_equal(values(trace), expected[LINES])
    assert done.first == 45


def test_a_subclass_may_add_to_next():
    class Doubled(RollingKMeans):
        lines = ("doubled",)

        def next(self):
            super().next()
            self.lines.doubled[0] = 2 * self.lines.label[0]

    trace = values(lines({"A": simulated()}, indicator=Doubled)[1])
    np.testing.assert_array_equal(trace[:, -1], 2 * label_bars(simulated(), **SMALL)["label"])


@both_paths
def test_a_line_may_be_bound_to_another_indicators(runonce):
    class Bound(bt.Indicator):
        lines = ("label",)

        def __init__(self):
            self.lines.label = RollingKMeans(self.data, **SMALL).label

    trace = values(lines({"A": simulated()}, {}, Bound, runonce=runonce)[1])
    np.testing.assert_array_equal(trace[:, 0], label_bars(simulated(), **SMALL)["label"])


def test_closes_alone_are_refused():
    with pytest.raises(KbarsError, match="missing columns open, high, low"):
        lines({"A": simulated()[["close"]]})


def test_memory_is_bounded_on_an_endless_feed():
    used = []

    class Watching(Holder):
        def next(self):
            if len(self) in (500, 2500):
                gc.collect()
                sys._clear_type_cache()  # bounded, but slow to fill
                used.append(tracemalloc.get_traced_memory()[0])

    label_bars(simulated(), **SMALL)
    cerebro = bt.Cerebro(exactbars=1, stdstats=False)
    cerebro.adddata(LiveFeed(dataname=simulated(2500)))
    cerebro.addstrategy(Watching, indicator=FollowOn, settings=SMALL)
    tracemalloc.start()
    cerebro.run()
    tracemalloc.stop()
    assert used[1] - used[0] < 8 * 2000  # not one float for each bar


def test_plot_without_a_display_shows_the_labels(tmp_path, monkeypatch):
    monkeypatch.delenv("DISPLAY", raising=False)
    cerebro = bt.Cerebro()
    cerebro.adddata(BarFeed(dataname=simulated()))
    cerebro.addstrategy(Holder, indicator=FollowOn, settings=SMALL)
    cerebro.run()
    chart = plot_cerebro(cerebro, tmp_path / "chart.svg").read_text()
    markers = [re.findall(r'<use [^>]* y="([^"]+)"', line) for line in chart.split('<g id="line2d')]
    heights, labels = np.array(max(markers, key=len), float), label_bars(simulated(), **SMALL)["label"].dropna()
    assert "FollowOn (3, 40)" in chart and np.unique(-heights, return_inverse=True)[1].tolist() == labels.tolist()


def test_a_feature_from_another_feed_is_matched_by_date():
    class Across(bt.Strategy):
        def __init__(self):
            self.held = [FollowOn(self.data0, features=[self.data1.volume], **SMALL)]

    ours, other = simulated(), simulated(seed=1).iloc[70:]
    expected = label_bars(ours.assign(other=other["volume"]), features=["other"], **SMALL)
    np.testing.assert_array_equal(values(run({"A": ours, "B": other}, Across, read=read_lines)[1]), expected[LINES])
