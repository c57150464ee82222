"""The vocabulary in which operators are written: declarations, rules, and primitives on named dimensions."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that naming a target does not import xarray.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
