"""TOSA 1.0.2 as an executable specification."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use so that `tosa-spec --help` need not import numpy.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
