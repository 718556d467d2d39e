"""Ask Yahoo about many symbols at once, backing off when it throttles and naming each kind of failure."""

import logging
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from typing import Any, TypeVar

import tenacity

from ..base.errors import KbarsError
from ..base.progress import announce
from . import download_settings as settings

Answer = TypeVar("Answer")

_CHART = "https://query2.finance.yahoo.com/v8/finance/chart/"
_REASONS = {
    "unknown": "Yahoo does not know this symbol. It may be mistyped, renamed or delisted, or lack a suffix.",
    "empty": "Yahoo knows this symbol, but has no such data for it.",
    "throttled": "Yahoo is throttling requests. Try again in some minutes.",
    "broken": "Yahoo is answering with errors. Try again later.",
    "offline": "Yahoo cannot be reached. Check the network.",
}
_ONE_BATCH = threading.Lock()  # yfinance's settings are global


class YahooError(KbarsError):
    """Why Yahoo gave nothing for a symbol: "unknown", "empty", "throttled", "broken" or "offline"."""

    def __init__(self, kind: str) -> None:
        super().__init__(_REASONS[kind])
        self.kind = kind


class Client:
    """One batch of questions, shared by its threads. It stops asking once Yahoo has stopped answering."""

    def __init__(self) -> None:
        self._stopped = threading.Event()
        self._failures: list[str] = []
        self._announced = False

    def ask(self, symbol: str, question: Callable[[Any], Answer]) -> Answer:
        """Put `question` to the symbol's `yfinance.Ticker` until it is answered, or raise `YahooError`."""
        first = settings.FIRST_WAIT_SECONDS
        retrying = tenacity.Retrying(
            retry=tenacity.retry_if_exception(lambda error: _attempts(error) > 1),
            stop=lambda state: self._stopped.is_set() or state.attempt_number >= _attempts(_error_of(state)),
            wait=tenacity.wait_exponential(first) + tenacity.wait_random(0, first),
            sleep=self._sleep,
            before_sleep=self._announce_throttling,
            reraise=True,
        )
        try:
            answer = retrying(self._attempt, symbol, question)
        except YahooError as error:
            if error.kind in settings.ATTEMPTS:
                self._failures = failures = [*self._failures[-settings.FAILURES_IN_A_ROW :], error.kind]
                if len(failures) >= settings.FAILURES_IN_A_ROW:
                    self.stop()
            raise
        if not self._stopped.is_set():
            self._failures = []
        return answer

    def stop(self) -> None:
        """End all waits, and fail all further questions at once."""
        self._stopped.set()

    def _attempt(self, symbol: str, question: Callable[[Any], Answer]) -> Answer:
        import yfinance
        from yfinance.data import YfData

        if self._stopped.is_set():
            raise YahooError((self._failures or ["offline"])[-1])
        YfData.cache_get.cache_clear()  # it would replay a failure without asking again
        try:
            return question(yfinance.Ticker(symbol))  # a Ticker remembers failures too
        except YahooError:
            raise
        except Exception as error:  # yfinance's parser raises whatever a strange reply leads it to
            raise YahooError(_diagnose(symbol, error)) from error

    def _sleep(self, seconds: float) -> None:
        self._stopped.wait(seconds)

    def _announce_throttling(self, state: tenacity.RetryCallState) -> None:
        if getattr(_error_of(state), "kind", None) == "throttled" and not self._announced:
            self._announced = True
            announce("Yahoo is throttling requests. Waiting, and trying again.")


@contextmanager
def connect() -> Iterator[Client]:
    """A client, with yfinance set for the while to raise its errors. By default it logs them all as delistings."""
    import yfinance

    logger, client = logging.getLogger("yfinance"), Client()
    with _ONE_BATCH:
        hidden, level = yfinance.config.debug.hide_exceptions, logger.level
        yfinance.config.debug.hide_exceptions = False
        logger.setLevel(level or logging.CRITICAL)
        try:
            yield client
        finally:
            yfinance.config.debug.hide_exceptions = hidden
            logger.setLevel(level)


def _error_of(state: tenacity.RetryCallState) -> BaseException | None:
    return state.outcome.exception() if state.outcome else None


def _attempts(error: BaseException | None) -> int:
    return settings.ATTEMPTS.get(error.kind, 1) if isinstance(error, YahooError) else 1


def _diagnose(symbol: str, error: Exception) -> str:
    from yfinance import exceptions

    status = getattr(getattr(error, "response", None), "status_code", None)
    if isinstance(error, exceptions.YFRateLimitError):
        return "throttled"
    if isinstance(error, exceptions.YFTickerMissingError) or status in (401, 404):
        return _probe(symbol, status)
    return "offline" if isinstance(error, OSError) and not isinstance(error, ValueError) and not status else "broken"


def _probe(symbol: str, first_status: int | None) -> str:
    """yfinance calls a symbol missing after any error that comes as JSON. Only a 404 shows that it is."""
    from yfinance.data import YfData

    try:
        reply = YfData().get(_CHART + symbol, {"range": "5d", "interval": "1d"}, settings.TIMEOUT_SECONDS)
    except Exception as error:
        return _diagnose(symbol, error)
    if reply.status_code == 200:
        has_bars = '"timestamp"' in reply.text or '"chart"' not in reply.text
        return "broken" if has_bars and first_status != 404 else "empty"
    return {400: "empty", 404: "unknown"}.get(reply.status_code, "broken")
