"""xarray, imported at its first use. That takes longer than most runs, and the engine never needs it."""

from typing import TYPE_CHECKING, Any

if TYPE_CHECKING:
    from xarray import *  # noqa: F403
else:

    def __getattr__(name: str) -> Any:
        if name.startswith("__"):  # which tools look for in every module
            raise AttributeError(name)
        import xarray

        return globals().setdefault(name, getattr(xarray, name))
