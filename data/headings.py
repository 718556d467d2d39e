"""The one table of a price file's headings, and the field that each names."""

import re
import unicodedata
from functools import lru_cache

# Each field's headings, the most telling first, without case, accents, punctuation or units.
_HEADINGS = {
    "date": """datetime date tradedate tradingdate tradingday timestamp opentime timeopen datetimeutc dateutc
        dlycaldt datadate pricedate businessdate observationdate traddt date1 gmttime localtime timeperiodstart
        tsevent starttime snappedat dtyyyymmdd dates datum fecha data dato paivamaara tarih tanggal ngay дата 日期
        交易日期 日付 날짜 일자 unix epoch unixtime ts dt day week month period""",
    "time": "time timeutc zeit uhrzeit heure hora ora czas tijd время 时间 時間 時刻 hour",
    "symbol": "symbol ticker symbols tickers tickersymbol sym tic tckrsymb tscode ric simbolo 股票代码 证券代码 代码",
    "open": """open openprice opening openingprice pxopen priceopen opnpric openprc dlyopen prcod first erster
        eroffnung eroeffnung eroffnungskurs ouverture ouv apertura abertura otwarcie acilis pembukaan oppningskurs
        открытие откр 开盘 开盘价 開盤 開盤價 始値 시가""",
    "high": """high highprice pxhigh pricehigh hghpric dlyhigh prchd dayhigh highest max maximum hoch tageshoch high1
        askhi hochstkurs plushaut haut maximo maxima massimo hoog hoogste najwyzszy yuksek tertinggi максимум макс
        最高 最高价 最高價 高値 고가""",
    "low": """low lowprice pxlow pricelow lwpric dlylow prcld daylow lowest min minimum tief tagestief bidlo low1
        tiefstkurs plusbas bas minimo minima laag laagste najnizszy dusuk terendah минимум мин 最低 最低价 最低價
        安値 저가""",
    "close": """close closeprice closing closingprice closelast priceclose pxclose clspric dlyclose prccd
        schlusskurs schluss cloture clot cierre fechamento chiusura slot slotkoers zamkniecie kapanis закрытие 收盘
        收盘价 收盤 收盤價 終値 종가 pxlast last lastprice ltp settle settlement price prc nav kurs zuletzt letzter
        dernier ultimo laatste ostatnio simdi terakhir precio preco prezzo cours цена trdprc1""",
    "volume": """volume vol totalvolume tradedvolume volumetraded pxvolume sharestraded totaltradedquantity
        tottrdqty ttltradgvol noofshares dlyvol cshtrd stuecke stucke stuck volumen volumi wolumen volym hacim
        объем 成交量 成交股數 出来高 거래량 realvolume tickvol tickvolume volumefrom acvoluns""",
    "adj_close": """adjclose adjustedclose closeadj closeadjusted adjusted adjcloseprice adjustedcloseprice
        adjprice 調整後終値""",
    "adj_open": "adjopen adjustedopen openadj",
    "adj_high": "adjhigh adjustedhigh highadj",
    "adj_low": "adjlow adjustedlow lowadj",
    "adj_volume": "adjvolume adjustedvolume",
    "dividend": "dividend dividends exdividend divcash dividendamount cashdividend dividende",
    "split": "split splits splitratio splitfactor splitcoefficient stocksplit",
    "past_split": "stocksplits",  # yfinance's heading: it lists the events beside prices that already allow for them
    "capital_gains": "capitalgains",
}
_LETTERS = {"t": "date", "o": "open", "h": "high", "l": "low", "c": "close", "v": "volume"}

# Headings that name the symbol only where dates repeat, or the rows come in blocks. Else they may be features.
KEYS = ("code", "stock", "asset", "instrument", "security", "pair", "name", "company", "isin", "permno", "secid", "id")


def _key(heading: str) -> str:
    letters = unicodedata.normalize("NFKD", heading.casefold().replace("\u0131", "i"))
    return "".join(filter(str.isalnum, letters))


_FIELDS = {_key(word): (field, rank) for field, words in _HEADINGS.items() for rank, word in enumerate(words.split())}


def field_of(heading: str) -> str:
    """The field that a heading names, or ""."""
    return _recognise(heading)[0]


def rank_of(heading: str) -> int:
    """How far down its field's headings one stands: 0 is the most telling."""
    return _recognise(heading)[1]


@lru_cache(4096)
def _recognise(heading: str) -> tuple[str, int]:
    if "%" in heading or len(heading) > 200:
        return "", 0
    bare = re.sub(r"^\d+[a-z]?\. |^24[hH] |[(\[].*[)\]]|[ _](?:in )?(?:USDT?|EUR|GBP|usd|eur)$", "", heading)
    bare = re.sub(r"(?<=^Volume) [A-Z]{3,5}$", "", bare)  # in the coin, as well as in dollars
    bare = re.sub(r"^((?:Adj )?Close) \w+ .*\.$", r"\1", bare)  # with its tooltip, as copied from a page
    field, rank = _FIELDS.get(_key(heading)) or _FIELDS.get(_key(bare), ("", 0))
    return field, 2 * rank + (bool(field) and _key(heading) not in _FIELDS)


def fields_of(headings: list[str]) -> list[str]:
    """The fields of a header. Single letters count only as a full set, since O, L, C and V are tickers too."""
    letters = [heading.lower() if len(headings) < 12 else heading for heading in headings]
    by_letter = _LETTERS if {"o", "h", "l", "c"} <= set(letters) else {}
    return [by_letter.get(letter) or field_of(heading) for heading, letter in zip(headings, letters)]


def split_headings(headings: list[str]) -> list[tuple[str, str]]:
    """The symbol and the field in each of `AAPL.Close`, `Close_AAPL` or `('Close', 'AAPL')`; else no symbol.

    The symbol is at the same end of all of them, which tells `Close_LOW` from `LOW_Close`.
    """
    readings = [[_split_heading(heading, first) for heading in headings] for first in (True, False)]
    return max(readings, key=lambda pairs: sum(bool(symbol) for symbol, _ in pairs))


def _split_heading(heading: str, symbol_first: bool) -> tuple[str, str]:
    text = re.sub(r"[()']", "", heading) if heading.startswith("('") else heading
    cuts = [] if _key(text) in _FIELDS else list(re.finditer(r"[ _.:,|]+|(?<=[a-z])(?=[A-Z])", text[:60]))
    for cut in cuts if symbol_first else reversed(cuts):
        symbol, rest = (text[: cut.start()], text[cut.end() :])[:: 1 if symbol_first else -1]
        if symbol and field_of(rest) not in ("", "date", "time", "symbol"):
            return symbol, rest
    return "", heading
