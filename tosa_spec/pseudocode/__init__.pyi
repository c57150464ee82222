from .vocabulary import *  # noqa: F403
from .vocabulary import __all__ as __all__
