from .errors import KbarsError as KbarsError
from .parallel import workers as workers
