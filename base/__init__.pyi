from .errors import KbarsError as KbarsError
