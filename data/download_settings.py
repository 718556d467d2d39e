"""How kbars asks the web for data."""

DOWNLOAD_THREADS = 8
MAX_DOWNLOAD_THREADS = 32
MAX_TICKERS = 20_000
TIMEOUT_SECONDS = 20

# Each wait is twice the one before it, so a throttled symbol is given up after about a minute.
FIRST_WAIT_SECONDS = 1.0
ATTEMPTS = {"throttled": 7, "broken": 3, "offline": 2}
FAILURES_IN_A_ROW = 8  # symbols given up with no answer between them, after which the rest are not asked for

SETTLING_MINUTES = 60  # from the closing bell until the day's bar is taken as final
