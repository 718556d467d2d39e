"""Dates as people write them: in any order, with month names, as epochs or spreadsheet serials, with time zones."""

import datetime
import re
import unicodedata
from contextlib import suppress
from typing import SupportsInt

import numpy as np
import pyarrow as pa

from ..base.arrays import Array
from ..base.errors import KbarsError
from .cells import BLANK, Cells, cast_all, is_text, matches, pc, point_to, quote, to_floats

_NAT = np.datetime64("NaT", "us")
_EARLIEST, _LATEST = np.array(["1700", "2200"], "datetime64[us]").view(np.int64)

# How months begin in English, German, French, Spanish, Italian, Portuguese and Dutch.
_MONTHS = (
    "jan ene gen|feb fev|mar mrz mrt maa|apr avr abr|may mai mag mei|jun juin giu|jul juil lug|aug aou ago|sep set|"
    "oct okt ott out|nov|dec dez dic"
)
_WEEKDAY = r"(?:(?:mon|tue|wed|thu|fri|sat|sun)[a-z]*\.?,? +)?"
_PART = r"\d{1,4}|[a-z\x{e0}-\x{ff}]{3,}"
_BETWEEN = r"(?:st|nd|rd|th)?(?:[-/., ]+(?:de )?|[年月년월] ?)"
_CLOCK = (
    r"(?P<hour>\d\d?)(?:[:.-]?(?P<minute>\d\d)(?:[:.]?(?P<second>\d\d(?:\.\d+)?))?)? ?(?P<half>[ap]m)?"
    r" ?(?P<zone>z|utc|gmt|[a-z]{1,3}t|[a-z]+/[a-z_]+)? ?(?:(?P<sign>[-+])(?P<hours>\d\d?):?(?P<minutes>\d\d)?)?"
)
_DATE = (
    rf"^{_WEEKDAY}(?:(?P<a>{_PART}){_BETWEEN}(?P<b>{_PART})(?:{_BETWEEN}(?P<c>\d{{1,4}}))?[.日일]?|"
    rf"(?P<packed>\d{{8}}|\d{{6}}|\d\d?[a-z]{{3}}\d{{2,4}}))(?:(?:,? +|[t_;]|\b-|:)(?P<clock>\d.*))?$"
)


def unread_rows(column: Cells, dates: Array) -> Array:
    """The rows that are not blank and yet gave no date."""
    rows = np.flatnonzero(np.isnat(dates))
    return rows[~matches(column.take(rows).cast(pa.string()).fill_null(""), BLANK)] if len(rows) else rows


def not_a_date(name: str, column: Cells, row: SupportsInt) -> KbarsError:
    """The error for a cell that `read_dates` could not read."""
    return KbarsError(f"{point_to(name, column, row)}. Write a date such as 2024-01-31.")


def read_dates(column: Cells, order: str | None = None) -> tuple[Array, Array | None]:
    """A column as `datetime64[us]` on its own clock, NaT where unreadable; and as UTC, if it has zones.

    `order` is "dmy", "mdy" or "ymd". Without it the order is read from the column, and refused if two fit.
    """
    utc = None
    if pa.types.is_timestamp(column.type):
        local = _times(pc.local_timestamp(column) if column.type.tz else column)
        utc = _times(column) if column.type.tz else None
    elif is_text(column):
        local, utc = _from_text(column, order)
    else:
        local, utc = _from_numbers(to_floats(column), order)
    ticks = local.view(np.int64)  # which compare several times faster than dates
    wild = (ticks < _EARLIEST) | (ticks > _LATEST)
    return (np.where(wild, _NAT, local) if wild.any() else local), utc


def read_clock(column: Cells) -> Array:
    """Times of day as `timedelta64[us]`, NaT where unreadable: 09:30, 9:30 PM, 093000, 930 or a fraction of a day."""
    coded = pc.utf8_lower(pc.utf8_trim_whitespace(column.cast(pa.string()))).fill_null("0").dictionary_encode()
    cells = coded.dictionary
    if matches(cells, r"^0(\.\d+)?$").all():
        clock = np.round(to_floats(cells) * 86_400).astype("timedelta64[s]")
    else:
        if matches(cells, r"^\d{1,6}$").all():  # a spreadsheet drops the leading zeros
            longest = pc.max(pc.utf8_length(cells)).as_py()
            cells = pc.utf8_lpad(cells, longest + longest % 2, "0")
        clock = _clock(cells)[0]
    return clock.astype("timedelta64[us]")[coded.indices.to_numpy()]


def _times(column: Cells) -> Array:
    return column.cast(pa.timestamp("us"), safe=False).to_numpy(zero_copy_only=False)


def _from_text(column: Cells, order: str | None) -> tuple[Array, Array | None]:
    """Arrow's own parsers take ISO dates and whole numbers. All else is taken apart."""
    with suppress(pa.ArrowInvalid):
        return _times(cast_all(column, pa.timestamp("us"))), None
    with suppress(pa.ArrowInvalid):
        return _from_numbers(to_floats(cast_all(column, pa.int64())), order)
    if len(column) and (year_first := re.match(r"\d{4}([-/.])\d\d\1\d\d", column[0].as_py() or "")):
        with suppress(pa.ArrowInvalid):
            iso = pc.ascii_rtrim(pc.replace_substring(column, year_first[1], "-", max_replacements=2), "Z")
            return _times(cast_all(iso, pa.timestamp("us"))), None
    column = pc.utf8_trim(column, " \t\xa0'")
    if matches(column, r"^\d{4}-\d\d-\d\d[ T]\d\d:\d\d:\d\d[-+]\d\d:\d\d$").all():
        with suppress(pa.ArrowInvalid):
            local = pc.binary_replace_slice(column, 19, 25, "").cast(pa.timestamp("us"))
            return _times(local), _times(column.cast(pa.timestamp("us", "UTC")))
    numeric = matches(column, r"^-?\d+([.,]\d+)?$")
    if numeric.sum() > (len(column) - column.null_count) / 2:
        digits = pc.replace_substring(pc.if_else(numeric, column, None), ",", ".")
        return _from_numbers(to_floats(digits), order)
    return _from_spelling(column, order)


def _from_numbers(numbers: Array, order: str | None) -> tuple[Array, Array | None]:
    """The middle value says what kind of number these are, so that a stray total changes nothing."""
    if not (known := np.abs(numbers) < 9e18).any():
        return np.full(len(numbers), _NAT), None
    middle = float(np.median(numbers[known][:: max(len(numbers) // 1000, 1)]))
    values, alike = np.where(known, numbers, middle), known & (numbers > middle / 2) & (numbers < middle * 2)
    if 1700 <= middle < 2200:  # years
        return np.where(alike & (values % 1 == 0), _calendar(values.astype(np.int64), 1, 1), _NAT), None
    if 3000 < middle < 80_000 and order is None:  # a spreadsheet's days since 1899-12-30
        return np.where(known, np.round((values - 25_569) * 86_400).astype("datetime64[s]"), _NAT), None
    for scale in (1e6, 100, 1):  # 20240131, 202401311530 or 20240131153000
        if 1.7e13 < middle * scale < 2.2e13:
            dates = np.where(alike, _from_digits(values * scale), _NAT)
            if np.isnat(dates[alike]).mean() < 0.05:
                return dates, None
    if abs(middle) >= 1e8:
        dates = np.where(known, _from_epochs(values, middle), _NAT)
        return dates, dates
    digits = pa.array(values.astype(np.int64), mask=~known | (values < 10_000) | (values % 1 > 0)).cast(pa.string())
    return _from_spelling(pc.utf8_lpad(digits, 6 if middle < 1e6 else 8, "0"), order)


def _from_digits(values: Array) -> Array:
    """Times written as 20240131153000."""
    days, clock = np.divmod(values.astype(np.int64), 1_000_000)
    seconds = clock // 10_000 * 3600 + clock // 100 % 100 * 60 + clock % 100
    return _calendar(days // 10_000, days // 100 % 100, days % 100) + seconds.astype("timedelta64[s]")


def _from_epochs(values: Array, middle: float) -> Array:
    """Seconds to nanoseconds since 1970, by size. Exchanges have changed the unit half-way through a history."""
    limits, micros = [5e9, 5e12, 5e15], np.array([1e6, 1e3, 1, 1e-3])
    each = values * micros[np.searchsorted(limits, np.abs(values))]
    times = each if 1e15 < each.min() <= each.max() < 2.5e15 else values * micros[np.searchsorted(limits, abs(middle))]
    return np.round(times.clip(-1e17, 1e17)).astype(np.int64).view("datetime64[us]")


def _from_spelling(column: Cells, order: str | None) -> tuple[Array, Array | None]:
    *parts, clock = _split_digits(column) or _split_any(column, order)
    days = _read_days(column, parts, order)
    if clock is None:
        return days, None
    coded = pc.utf8_lower(clock).dictionary_encode()
    clock, offset = _clock(pc.if_else(pc.equal(coded.dictionary, ""), "0", coded.dictionary))
    local = days + clock[rows := coded.indices.to_numpy()]
    return local, None if offset is None else local - offset[rows]


def _split_digits(column: Cells) -> list[Cells]:
    """The three parts and the time of dates that are all like 31/01/2024: several times faster than `_split_any`."""
    first = re.fullmatch(r"\d+([-/.])\d+\1\d+( \d.*)?", column[0].as_py() or "") if len(column) else None
    if not first:
        return []
    mark, timed = first[1], bool(first[2])
    if not matches(column, rf"^\d{{1,4}}[{mark}]\d\d?[{mark}]\d{{1,4}}" + (r" \d" if timed else "$")).all():
        return []
    halves = pc.split_pattern(column, " ", max_splits=1) if timed else None
    thirds = pc.split_pattern(pc.list_element(halves, 0) if timed else column, mark)
    return [*(pc.list_element(thirds, at) for at in range(3)), pc.list_element(halves, 1) if timed else None]


def _split_any(column: Cells, order: str | None) -> list[Cells]:
    *parts, packed, clock = (
        part.fill_null("")
        for part in pc.extract_regex(pc.utf8_lower(pc.utf8_normalize(column, "NFKC")), _DATE).flatten()
    )
    if (is_packed := matches(packed, ".")).any():
        parts = [pc.if_else(is_packed, new, old) for new, old in zip(_unpack(packed, order), parts)]
    return [*parts, clock]


def _unpack(packed: Cells, order: str | None) -> list[Cells]:
    """The three parts of dates with nothing between them: 20240131, 31012024, 240131, 202401, 31jan2024."""
    filled = packed.filter(pc.not_equal(packed, ""))
    if matches(filled, "[a-z]").any():
        pattern = r"^(?P<a>\d+)(?P<b>[a-z]+)(?P<c>\d+)$"
    elif order is None and matches(filled, r"^(19|20)\d\d(0[1-9]|1[0-2])$").all():
        pattern = r"^(?P<a>\d{4})(?P<b>\d\d)(?P<c>)$"
    elif matches(filled, r"^(1[789]|2[01])\d\d[01]\d{3}$").mean() > 0.5:
        pattern = r"^(?P<a>\d{4})(?P<b>\d\d)(?P<c>\d\d)$"
    else:
        pattern = r"^(?P<a>\d\d)(?P<b>\d\d)(?P<c>\d+)$"
    return [part.fill_null("") for part in pc.extract_regex(packed, pattern).flatten()]


def _read_days(column: Cells, parts: list[Cells], order: str | None) -> Array:
    """The days that three parts spell, in the one order that fits every row."""
    (a, a_long, a_named), (b, b_long, b_named), (c, c_long, _) = map(_read_part, parts)
    monthly = c == -1
    if (short := monthly & a_named & ~b_long & (b >= 0)).any() and _are_months(a[short], b[short]):
        b, b_long = np.where(short, _year(b), b), b_long | short
    fixed = np.select(
        [monthly & a_long, monthly & b_long, monthly, a_long, a_named],
        [_calendar(a, b, 1), _calendar(b, a, 1), _NAT, _calendar(a, b, c), _calendar(_year(c), a, b)],
        _NAT,
    )
    free = ~(monthly | a_long | a_named)
    if not free.any():
        return fixed
    dmy = _calendar(_year(c), b, a)
    readings = {
        "dmy": dmy,
        "mdy": np.where(b_named, dmy, _calendar(_year(c), a, b)),
        "ymd": np.where(c_long, np.where(b_named, dmy, _NAT), _calendar(_year(a), b, c)),
    }
    readings = {name: np.where(free, days, fixed) for name, days in readings.items()}
    return readings[order or _settle_order(column, readings, bool(b_named.any()))]


def _are_months(months: Array, numbers: Array) -> bool:
    """Whether Jan-15 is a month of 2015 and not a day of January: the name then changes more often than the number."""
    return bool(np.count_nonzero(np.diff(months)) > np.count_nonzero(np.diff(numbers)))


def _settle_order(column: Cells, readings: dict[str, Array], named: bool) -> str:
    missed = {name: np.isnat(days) for name, days in readings.items()}
    fewest = min(rows.sum() for rows in missed.values())
    fitting = [name for name in readings if missed[name].sum() == fewest]
    if "ymd" in fitting and len(fitting) > 1:
        # A two-digit year could be at either end. The wrong end scrambles the rows, or puts them years apart.
        first, last = (_disorder(readings[name]) for name in ("ymd", fitting[0]))
        fitting = ["ymd"] if first < last else fitting[:-1] if first > last or named else fitting
    day_first, month_first = missed["mdy"] & ~missed["dmy"], missed["dmy"] & ~missed["mdy"]
    if fitting[0] != "ymd" and day_first.any() and month_first.any():
        raise KbarsError(
            f"The dates mix day first, as in {quote(column, day_first.argmax())}, and month first, as in "
            f"{quote(column, month_first.argmax())}. Export them again in one order."
        )
    best = readings[fitting[0]]
    for other in fitting[1:]:
        if (differ := best.view(np.int64) != readings[other].view(np.int64)).any():
            row = int(differ.argmax())
            raise KbarsError(
                f"The date {quote(column, row)} in data row {row + 1:,} could have the day or "
                f"the month first. Give --date-order {' or '.join(fitting)} (date_order= in Python)."
            )
    return fitting[0]


def _disorder(days: Array) -> tuple[int, bool]:
    """How many steps go against the usual direction, and whether the usual one is a year or more."""
    steps = np.diff(days[~np.isnat(days)]) / np.timedelta64(1, "D")
    steps = steps[steps != 0]
    return min(int((steps > 0).sum()), int((steps < 0).sum())), bool(len(steps) and np.median(np.abs(steps)) > 360)


def _read_part(part: Cells) -> tuple[Array, Array, Array]:
    """Each cell's number (-1 if none), whether it has four digits, and whether it is a month's name."""
    coded = part.dictionary_encode()
    words = coded.dictionary.to_pylist()
    table = [(int(word), len(word) == 4, 0) if word.isdecimal() else (_month(word), 0, bool(word)) for word in words]
    numbers, long, named = np.array(table, np.int64).reshape(-1, 3).T[:, coded.indices.to_numpy()]
    return numbers, long > 0, named > 0


def _month(word: str) -> int:
    plain = unicodedata.normalize("NFKD", word).encode("ascii", "ignore").decode()
    return next((n for n, starts in enumerate(_MONTHS.split("|"), 1) if plain.startswith(tuple(starts.split()))), -1)


def _year(years: Array) -> Array:
    """Two digits mean the latest such year up to next year."""
    latest = datetime.date.today().year + 1
    return np.where(years < 100, latest - (latest - years) % 100, years)


def _calendar(years: Array, months: Array | int, days: Array | int) -> Array:
    starts = ((years - 1970) * 12 + months - 1).astype("datetime64[M]")
    dates = starts.astype("datetime64[D]") + (days - 1)
    real = (years > 999) & (months >= 1) & (months <= 12) & (dates.astype("datetime64[M]") == starts)
    return np.where(real, dates.astype("datetime64[us]"), _NAT)


def _clock(cells: Cells) -> tuple[Array, Array | None]:
    """Times since midnight, and the offsets from UTC if any is given."""
    found = pc.extract_regex(pc.utf8_normalize(cells, "NFKC"), f"^{_CLOCK}$")
    parts = {field.name: part.fill_null("") for field, part in zip(found.type, found.flatten())}
    hour, minute, second, hours, minutes = (
        to_floats(pc.utf8_lpad(parts[name], 1, "0")) for name in ("hour", "minute", "second", "hours", "minutes")
    )
    hour = np.where(matches(parts["half"], "."), hour % 12 + 12 * matches(parts["half"], "p"), hour)
    real = matches(parts["hour"], ".") & (hour <= 24) & (minute < 60) & (second < 61)
    clock = np.where(real, np.round((hour * 3600 + minute * 60 + second) * 1e6), np.nan).astype("timedelta64[us]")
    offset = ((hours * 60 + minutes) * np.where(matches(parts["sign"], "-"), -1, 1)).astype("timedelta64[m]")
    return clock, offset if matches(parts["sign"], ".").any() else None
