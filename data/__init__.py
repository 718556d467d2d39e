"""Files, samples and simulation in; clean bars and a backtrader feed out."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
