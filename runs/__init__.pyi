from .backtests import BacktestResult as BacktestResult
from .backtests import backtest as backtest
from .result import Result as Result
from .signals import SignalResult as SignalResult
from .signals import signal as signal
