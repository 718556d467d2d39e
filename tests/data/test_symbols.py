import pytest

from kbars.base.errors import KbarsError
from kbars.data.symbols import load_renames, looks_like_ticker, missing_file, standard_symbol


def test_share_classes_take_a_hyphen_and_exchanges_keep_their_dot():
    written = ["BRK.B", " bf.b", "BRK/B", "BRK B", "BT.A.L", "VOD.L", "7203.T", "^gspc"]
    standard = ["BRK-B", "BF-B", "BRK-B", "BRK-B", "BT-A.L", "VOD.L", "7203.T", "^GSPC"]
    assert list(map(standard_symbol, written)) == list(map(standard_symbol, standard)) == standard


@pytest.mark.parametrize(
    "text", ["AAPL", "brk.b", "^gspc", "M&M.NS", "BAJAJ-AUTO.NS", "EURUSD=X", "CL=F", "btc-usd", "0700.HK", "DX-Y.NYB"]
)
def test_tickers(text):
    assert looks_like_ticker(text)


@pytest.mark.parametrize(
    "text", ["AAPL.csv", "AAPL.CVS", "prices", "data/AAPL", "data/a", "DATA/", "*.csv", "MY_DATA", "..", "", "2020"]
)
def test_file_names_are_not_tickers(text):
    assert not looks_like_ticker(text)


def test_a_ticker_in_small_letters_gets_a_hint():
    assert "write AAPL" in str(missing_file("aapl"))
    assert str(missing_file("aapl.csv")) == "There is no file aapl.csv."


def test_renames_are_followed_to_the_end(tmp_path):
    (tmp_path / "renames.csv").write_text("Old,New\nwlp,ANTM\nANTM,ELV\nNA,brk.b\n")
    assert load_renames(tmp_path / "renames.csv") == {"WLP": "ELV", "ANTM": "ELV", "NA": "BRK-B"}
    assert load_renames(None) == load_renames({"BRK.B": "BRK-B"}) == {}


@pytest.mark.parametrize(("renames", "message"), [({"A": "B", "B": "A"}, "back to"), ({"A": "B", "a": "C"}, "both")])
def test_renames_that_contradict_are_refused(renames, message):
    with pytest.raises(KbarsError, match=message):
        load_renames(renames)
