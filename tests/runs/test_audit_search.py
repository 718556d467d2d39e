"""Which bars the audit tries, and that it names the first of a leak."""

import json

import numpy as np
import pytest
from audited import BARS, MODES, audit, rose, trading
from harness import simulated

from kbars.reports.audit import build_page
from kbars.runs import audit_search


@pytest.mark.parametrize("mode", MODES[:2])
@pytest.mark.parametrize("first", [1, 17, 39])
def test_a_leak_of_one_bar_is_named_at_its_first_bar(first, mode):
    result = audit(
        trading(lambda self: len(self) >= first and self.data.close[1] > self.data.close[0]), BARS[:40], **mode
    )
    assert (result.leak.bar, result.leak.date, result.leak.what) == (first, BARS.index[first - 1], "orders")
    assert not result.passed
    assert str(BARS.index[first - 1].date()) in repr(result)
    assert json.loads(json.dumps(result.summary(), allow_nan=False))["leak"]["bar"] == first


def test_a_leak_on_a_few_scattered_bars_is_traced_back_to_the_first():
    def wants(self):
        return len(self) in (23, 61, 97) and (len(self) == 97) == (self.data.close[1] < 1.1 * self.data.close[0])

    assert audit(trading(wants), simulated(120)).leak.bar == 23


def test_a_leak_that_sends_no_order_on_its_first_bar_is_traced_past_many_orders(monkeypatch):
    def wants(self):
        if len(self) < 50:
            return len(self) % 2
        return len(self) % 6 == 0 and self.data.close[1] > self.data.close[0] * (1.1 if len(self) < 61 else 0.9)

    monkeypatch.setattr(audit_search, "_STEPS_TRACED_BACK", 0)  # as on a long history
    monkeypatch.setattr(audit_search, "_FEWEST_TRACED_BACK", 12)
    assert audit(trading(wants), simulated(100), cuts=40).leak.bar == 54


def test_earlier_bars_are_tried_on_a_short_future_whose_end_is_no_leak():
    lengths = []

    def wants(self):
        peeks = len(self) >= 30 and self.data.close[1] > self.data.close[0]
        return peeks or (len(self) == 5 and self.data.buflen() < 600)

    strategy = trading(wants, lambda self: lengths.append(self.data.buflen()))
    assert audit(strategy, simulated(600)).leak.bar == 30
    assert min(lengths) < 300


def test_every_bar_can_be_tried():
    strategy = trading(lambda self: rose(self) or (len(self) == 18 and self.data.close[1] > 1.1 * self.data.close[0]))
    assert BARS["close"].iloc[17] < BARS["open"].iloc[17]
    assert audit(strategy, BARS[:20], cuts=None).leak.bar == 18
    assert audit(trading(rose), BARS[:20], cuts=None).bars_tested == 20


@pytest.mark.parametrize("every", [1, 50])
def test_a_leak_that_starts_late_is_found_even_if_it_shows_only_in_the_last_order(every, monkeypatch):
    def wants(self):
        if len(self) % every:
            return self.position.size
        return len(self) // 50 % 2 and (len(self) < 150 or self.data.close[1] < 1.1 * self.data.close[0])

    monkeypatch.setattr(audit_search, "_STEPS_TRACED_BACK", 0)
    monkeypatch.setattr(audit_search, "_FEWEST_TRACED_BACK", 2)
    assert audit(trading(wants), simulated(190)).leak.bar == 150


def test_a_leak_from_beyond_the_short_future_is_found():
    strategy = trading(lambda self: self.data.close[300] > self.data.close[0])
    assert audit(strategy, simulated(600)).leak.bar == 1


def test_the_page_marks_the_bars_tried_and_the_leak():
    result = audit(trading(lambda self: len(self) >= 9 and self.data.close[1] > self.data.close[0]))
    figure = build_page(result).sections[0].figures["tried"]
    assert result.tested[:9].equals(BARS.index[:9]) and figure.layout.shapes[0].x0 == BARS.index[8]
    np.testing.assert_array_equal(figure.data[1].y, BARS["close"][result.tested])
