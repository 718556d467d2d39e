"""Data among a strategy's parameters is audited with the bars."""

import pytest
from audited import BARS, audit, trading

SIGNAL = BARS["close"].diff().fillna(0) > 0
READERS = {
    "series": (SIGNAL, lambda data, bar: data.iloc[bar]),
    "stamped at the close": (SIGNAL.shift(16, "h").tz_localize("Asia/Tokyo"), lambda data, bar: data.iloc[bar]),
    "array": (SIGNAL.to_numpy(), lambda data, bar: data[bar]),
    "list": (SIGNAL.tolist(), lambda data, bar: data[bar]),
    "by date": (dict(zip(SIGNAL.index.date, SIGNAL)), lambda data, bar: data[BARS.index[bar].date()]),
    "date column": (SIGNAL.reset_index(name="up"), lambda data, bar: data["up"].iloc[bar]),
    "bars": ({"A": BARS.rename(columns=str.title)}, lambda data, bar: data["A"]["Close"].iloc[bar] > 100),
}


@pytest.mark.parametrize("kind", READERS)
def test_data_in_a_parameter_is_altered_too(kind):
    data, read = READERS[kind]
    assert audit(trading(lambda self: read(self.p.data, len(self) - 1), data=None), BARS, {"data": data}).passed
    peeking = trading(lambda self: read(self.p.data, len(self)), data=None)
    assert audit(peeking, BARS, {"data": data}).leak.bar == 1
    assert not audit(peeking, BARS, {"data": data}, known=["data"]).leak


def test_how_a_parameter_was_made_is_seen_only_through_a_function():
    def made(prices):
        return {"signal": prices["SIM"]["close"].diff().shift(-1) > 0}

    strategy = trading(lambda self: self.p.signal.iloc[len(self) - 1], signal=None, model=object())
    assert audit(strategy, BARS, made).leak.bar == 1
    notes = " ".join(audit(strategy, BARS, made({"SIM": BARS})).notes)
    assert "not how they were made" in notes
    assert "Any data in model could not be changed" in notes
