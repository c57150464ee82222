"""What becomes of the dimension names on a user's own DataArrays.

TOSA pairs dimensions by position. Names that say otherwise are refused, since either reading could be the one meant.
"""

import re
from collections.abc import Hashable, Sequence
from typing import Any

import xarray as xr

from tosa_spec.pseudocode.arguments import Argument
from tosa_spec.pseudocode.tensors import numbered_dims
from tosa_spec.refusal import Refusal

_WORDS = {"BATCH": "N", "DEPTH": "D", "HEIGHT": "H", "WIDTH": "W", "CHANNEL": "C", "CHANNELS": "C", "Y": "H", "X": "W"}
_NOT_THE_USERS = re.compile(r"D\d+|dim_\d+|[IO]?[NDHWCK]")


def users_names(operator: str, given: Sequence[tuple[str, Argument, Any]]) -> dict[Hashable, Hashable]:
    """The name that the user has for each of D0, D1 and so on."""
    names: dict[Hashable, Hashable] = {}
    position: dict[Hashable, Hashable] = {}
    for name, argument, value in given:
        if not isinstance(value, xr.DataArray | xr.Variable) or argument.constant or argument.type is None:
            continue
        if argument.dims:
            expected, clash = argument.dims, _misplaced(value.dims, argument.dims)
        else:
            expected, clash = tuple(map(str, names.values())), False
            for ours, theirs in zip(numbered_dims(value.ndim), value.dims, strict=True):
                earlier = names.setdefault(ours, theirs)
                rivals = earlier != theirs and not any(_NOT_THE_USERS.fullmatch(str(dim)) for dim in (earlier, theirs))
                clash |= rivals or position.setdefault(theirs, ours) != ours
        if clash:
            raise Refusal(
                f"{operator}: {name} has dimensions {value.dims} where {expected} are expected, in that order;"
                " transpose or rename it, or pass its .data to pair dimensions by position"
            )
    return names


def _misplaced(dims: Sequence[Hashable], declared: Sequence[str]) -> bool:
    """Whether a dimension is named as one that the operator has in another place."""
    letters = [_letter(dim) for dim in declared]
    for dim, ours, letter in zip(dims, declared, letters, strict=False):
        if dim != ours and (dim in declared or (_letter(dim) != letter and _letter(dim) in letters)):
            return True
    return False


def _letter(dim: Hashable) -> str:
    name = str(dim).upper()
    return _WORDS.get(name) or (name[1:] if len(name) == 2 and name[0] in "IOK" else name)
