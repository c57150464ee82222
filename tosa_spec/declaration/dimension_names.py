"""What becomes of the dimension names on a user's own DataArrays.

TOSA pairs dimensions by position. Names that say otherwise are refused, since either reading could be the one meant.
"""

import re
from collections.abc import Hashable, Mapping, Sequence
from typing import Any

from tosa_spec.declaration.arguments import Argument
from tosa_spec.pseudocode.tensors import numbered_dims
from tosa_spec.refusal import Refusal

_WORDS = {"BATCH": "N", "DEPTH": "D", "HEIGHT": "H", "WIDTH": "W", "CHANNEL": "C", "CHANNELS": "C", "Y": "H", "X": "W"}
_NUMBERED = r"D\d+|dim_\d+"
_NOT_THE_USERS = re.compile(f"{_NUMBERED}|[IO]?[NDHWCK]")


def users_names(operator: str, given: Sequence[tuple[str, Argument, Any]]) -> dict[Hashable, Hashable]:
    """The name that the user has for each of D0, D1 and so on."""
    names: dict[Hashable, Hashable] = {}
    position: dict[Hashable, Hashable] = {}
    declared: dict[Hashable, Hashable] = {}  # the user's name for each dimension that the operator names
    for name, argument, value in given:
        if not hasattr(value, "isel") or argument.type is None:
            continue
        expected: Sequence[Hashable]
        if argument.constant:
            # Values for each channel go with the last dimension, and not with another whose name they have.
            *others, last = names.values() or [None]
            expected = (last,)
            clash = bool(argument.dims) and any(dim in others and not _is_numbered(dim) for dim in value.dims)
        elif argument.dims:
            expected = tuple(declared.get(dim, dim) for dim in argument.dims)
            clash = _misplaced(value.dims, argument.dims) or _crossed(value.dims, argument.dims, declared)
            declared = dict(zip(argument.dims, value.dims, strict=False)) | declared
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


def _is_numbered(dim: Hashable) -> bool:
    return bool(re.fullmatch(_NUMBERED, str(dim)))


def _crossed(dims: Sequence[Hashable], ours: Sequence[str], earlier: Mapping[Hashable, Hashable]) -> bool:
    """Whether a dimension shared with an earlier argument has the name that it had there, but in another place."""
    shared = {earlier[dim]: dim for dim in ours if dim in earlier and not _is_numbered(earlier[dim])}
    return any(theirs != dim and shared.get(theirs, dim) != dim for theirs, dim in zip(dims, ours, strict=False))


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
