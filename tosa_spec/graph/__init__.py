"""Graphs: building, checking and running them."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that naming a limit does not import xarray.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
