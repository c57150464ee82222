"""What is wrong with a graph, where another implementation's results diverge, and why a value is what it is."""

import lazy_loader

__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
