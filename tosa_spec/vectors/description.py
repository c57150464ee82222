"""What a vector's desc.json says, in Arm's terms."""

from collections.abc import Mapping, Sequence
from typing import Any

from tosa_spec.accuracy import compliance, needs_bounds
from tosa_spec.accuracy.data_sets import which_data_set
from tosa_spec.graph import Block, Computed
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.target import EXTENSIONS, PROFILES

VERSION = "1.0"  # of the schema for desc.json


def description(
    kind: str, tags: Sequence[str], needs: set[str], inputs: Mapping[str, Array], tensors: Mapping[str, Any] | None
) -> dict[str, Any]:
    """`needs` holds profiles and extensions, and `tensors` how to judge each output, if there are any."""
    requirements: dict[str, Any] = {
        "profiles_supported": [f"tosa-{name.lower()}" for name in PROFILES if name in needs],
        "extensions_required": [f"tosa-{name.lower()}" for name in EXTENSIONS if name in needs],
    }
    # Arm's format cannot say that a feature must be absent, but its runner skips a test that needs an unknown one.
    requirements["extensions_required"] += [f"tosa-spec-{tag}" for tag in tags]
    desc = {"version": VERSION, "ifm_file": _input_files(inputs), "test_requirements": requirements}
    desc["tag"] = [kind, *tags]
    if tensors is not None:
        requirements["bounds_file_required"] = any(map(needs_bounds, tensors.values()))
        desc["meta"] = {"compliance": {"version": VERSION, "tensors": tensors}}
    return desc


def compliance_of_outputs(main: Block, nodes: Sequence[Computed], data_sets: bool) -> dict[str, dict[str, Any]]:
    entries = {}
    for computed in nodes:
        for name, output in zip(computed.node.outputs, computed.call.outputs or (), strict=True):
            if computed.depth == 0:
                S = which_data_set(computed.call, computed.inputs) if data_sets else None
                entries[name] = compliance(computed.call, computed.inputs, S)
                entries[name] |= {"data_type": output.type.name.upper(), "shape": list(output.shape)}
    declared = main.tensors
    return {
        name: entries.get(name)
        or {"mode": "EXACT", "data_type": declared[name].type.name.upper(), "shape": list(declared[name].shape)}
        for name in main.outputs
    }


def _input_files(inputs: Mapping[str, Array]) -> list[str]:
    """Inputs with the same contents share a file, since even a tiny one takes a whole block of a disk."""
    contents = [(data.dtype, data.shape, data.tobytes()) for data in inputs.values()]
    distinct = list(dict.fromkeys(contents))
    return [f"input_{distinct.index(each)}.npy" for each in contents]
