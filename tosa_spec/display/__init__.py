"""Tables (`show`) and figures (`draw`) for notebooks, made from the declarations and from actual tensors.

Everything here gives the same text on every run, so that nbval can compare it.
"""

from typing import Any


def load_ipython_extension(shell: Any) -> None:
    """After `%load_ext tosa_spec.display`, a DataArray is shown as a compact grid of text."""
    import xarray as xr

    from tosa_spec.display.text import tensor_text

    formatters = shell.display_formatter.formatters
    formatters["text/html"].for_type(xr.DataArray, lambda tensor: None)
    formatters["text/plain"].for_type(xr.DataArray, lambda tensor, printer, cycle: printer.text(tensor_text(tensor)))
