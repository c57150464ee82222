"""A vector as a test folder: what goes into desc.json and expect.json."""

from dataclasses import replace
from pathlib import Path
from typing import Any

from tosa_spec.accuracy import compliance, needs_bounds
from tosa_spec.accuracy.data_sets import which_data_set
from tosa_spec.pseudocode import DEFAULT_TARGET, Verdict
from tosa_spec.pseudocode.target import EXTENSIONS, LEVELS, PROFILES
from tosa_spec.serialization.folder import write_folder
from tosa_spec.vectors.vector import Vector

VERSION = "1.0"  # of the schema for desc.json


def write_vector(vector: Vector, folder: Path) -> None:
    write_folder(folder, vector.graph, vector.inputs, vector.expected, expectation(vector), description(vector))


def expectation(vector: Vector) -> dict[str, Any]:
    expect: dict[str, Any] = {"verdict": vector.verdict.value, "operator": vector.operator, "kind": vector.kind}
    if vector.rule:
        expect["inside" if vector.verdict == Verdict.VALID else "rule"] = vector.rule.id
    expect |= {"also": list(vector.also)} if vector.also else {}
    target = vector.target
    if missing := DEFAULT_TARGET.features - target.features:
        profiles = [name for name in PROFILES if name in target.features]
        expect |= {"profile": _short(profiles)} if missing & set(PROFILES) else {"without": _short(missing)}
    if not all(vector.holds_for(replace(target, level=level)) for level in LEVELS.values()):
        expect["level"] = target.level.name
    return expect | {"why": vector.why, "seed": vector.seed}


def description(vector: Vector) -> dict[str, Any]:
    profiles, extensions = vector.needs
    requirements: dict[str, Any] = {
        "profiles_supported": [f"tosa-{name.lower()}" for name in PROFILES if name in profiles],
        "extensions_required": [f"tosa-{name.lower()}" for name in EXTENSIONS if name in extensions],
    }
    restricted = vector.target.features != DEFAULT_TARGET.features
    tags = [tag for tag, applies in (("custom", vector.operator == "CUSTOM"), ("restricted", restricted)) if applies]
    # Arm's format cannot say that a feature must be absent, but its runner skips a test that needs an unknown one.
    requirements["extensions_required"] += [f"tosa-spec-{tag}" for tag in tags]
    desc = {"version": VERSION, "ifm_file": _input_files(vector), "test_requirements": requirements}
    desc["tag"] = [vector.kind, *tags]
    if vector.verdict == Verdict.ERROR:
        desc["expected_failure_desc"] = vector.why
    elif vector.verdict == Verdict.VALID:
        tensors = _compliance(vector)
        requirements["bounds_file_required"] = any(map(needs_bounds, tensors.values()))
        desc["meta"] = {"compliance": {"version": VERSION, "tensors": tensors}}
    return desc


def _compliance(vector: Vector) -> dict[str, dict[str, Any]]:
    entries = {}
    for computed in vector.computed:
        for name, output in zip(computed.node.outputs, computed.call.outputs or (), strict=True):
            if computed.depth == 0:
                S = which_data_set(computed.call, computed.inputs) if vector.kind == "dot-product" else None
                entries[name] = compliance(computed.call, computed.inputs, S)
                entries[name] |= {"data_type": output.type.name.upper(), "shape": list(output.shape)}
    declared = vector.graph.main.tensors
    return {
        name: entries.get(name)
        or {"mode": "EXACT", "data_type": declared[name].type.name.upper(), "shape": list(declared[name].shape)}
        for name in vector.expected
    }


def _input_files(vector: Vector) -> list[str]:
    """Inputs with the same contents share a file, since even a tiny one takes a whole block of a disk."""
    contents = [(data.dtype, data.shape, data.tobytes()) for data in vector.inputs.values()]
    distinct = list(dict.fromkeys(contents))
    return [f"input_{distinct.index(each)}.npy" for each in contents]


def _short(features: Any) -> list[str]:
    return sorted(name[4:].lower() for name in features)
