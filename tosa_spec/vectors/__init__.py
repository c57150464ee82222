"""The test generator and the test runner."""

import lazy_loader

# The names are listed in __init__.pyi. They load on first use, so that the runner starts without the generator.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
