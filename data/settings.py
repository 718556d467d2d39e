"""Defaults and limits of the data folder."""

DEFAULT_SAMPLE = "sample:nasdaq"

DATE_ORDERS = ("dmy", "mdy", "ymd")
DECIMAL_MARKS = (".", ",")

MAX_TEXT_BYTES = 2_000_000_000  # of one text file, unpacked
MAX_ROWS = 100_000_000  # of all sources together, counting a wide table once for each symbol
MAX_SYMBOLS = 50_000
MAX_COLUMNS = 50_000
MAX_TITLE_ROWS = 100  # above a table
