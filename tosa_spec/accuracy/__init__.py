"""How far a result may be from the float64 reference, and whether another implementation's results comply."""

import lazy_loader

# The names are listed in __init__.pyi. Running a graph needs only the requirements that the operators name.
__getattr__, __dir__, __all__ = lazy_loader.attach_stub(__name__, __file__)
