"""Breaking the rules that follow from an operator's tables of arguments and types."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from typing import Any

from tosa_spec.declaration.table_rules import matching_rows
from tosa_spec.graph import Block, Node
from tosa_spec.numerics import BOOL, FP16, FP32, INT8, INT16, INT32, INT48, SHAPE
from tosa_spec.pseudocode import Layout, Target
from tosa_spec.pseudocode.target import PROFILES
from tosa_spec.vectors.breaking.probe import LEVEL, Probe, breaks, inside, outside, with_one
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.defaults import defaults
from tosa_spec.vectors.building.draws import between

TOO_DEEP = (1,) * (LEVEL.MAX_RANK - 1) + (2, 3)
LIKELY_TYPES = (INT8, INT16, INT32, FP32, FP16, BOOL, INT48)


def remade(case: Case, name: str, **changes: Any) -> Case:
    """With an operand of another shape or type, whose values are as they would have been."""
    default = Of(between(0, 0)) if case.operator.inputs[name].kind == "scalar" else Of()
    given = {**defaults(case), **case.settings}.get(name, default)
    return case.but(**{name: replace(given if isinstance(given, Of) else default, **changes)})


@breaks("operand-count")
def operand_count(case: Case) -> Iterator[Probe]:
    def miscount(block: Block, node: Node) -> None:
        if case.operator.owner == "cond_if":
            node.inputs = ()
        elif len(case.operator.inputs) > 1:
            node.inputs = node.inputs[:-1]
        elif case.operator.inputs and case.operator.owner != "concat":
            node.inputs *= 2
        else:
            block.tensors["surplus"] = replace(block.tensors[node.outputs[0]])
            node.outputs += ("surplus",)

    yield outside(replace(case, edit=miscount), also=() if case.operator.inputs else ("attribute",))


@breaks("attribute")
def attribute(case: Case) -> Iterator[Probe]:
    def leave_out(name: str, block: Block, node: Node) -> None:
        node.attributes.pop(name, None)
        node.attributes.pop("local_bound", None)  # a file can lack a flag only by having no attributes at all
        block.tensors[node.outputs[0]].data = None

    probes = []
    for name, declared in case.operator.attributes.items():
        if declared.kind == "choice":
            probes.append(outside(case.but(**{name: "UNKNOWN"}), name))
        elif declared.length and name == "stride":
            probes.append(outside(case.but(stride=[1] * (declared.length - 1)), name))
    first = next(iter(case.operator.attributes))
    yield from probes or [outside(replace(case, edit=partial(leave_out, first)), first)]


@breaks("type-row")
def type_row(case: Case) -> Iterator[Probe]:
    operator, row = case.operator, case.row
    variables = [str(a.type) for a in (*operator.inputs.values(), *operator.outputs.values()) if a.type in row.types]
    variables += [a.binds for a in operator.attributes.values() if a.binds]
    probes = []
    for variable in dict.fromkeys(variables):
        for type in (FP32, INT32, *LIKELY_TYPES) if row.types[variable].is_float else LIKELY_TYPES:
            # In no mode, since whether a row's mode binds its types is an open question.
            if not matching_rows(operator, {name: row.types[name] for name in variables} | {variable: type}, {}):
                probes.append(outside(case.typed(**{variable: type}), f"{variable}-{type}"))
                break
    yield from probes
    tensors = [name for name, argument in operator.inputs.items() if argument.type == "in_out_t"]
    other = INT16 if case.type is not INT16 and not case.type.is_float else FP32 if case.type is not FP32 else FP16
    if len(tensors) > 1 and operator.inputs[tensors[-1]].kind == "tensor":
        yield outside(replace(remade(case, tensors[-1], type=other), held=(tensors[-1],)), "inputs-differ")
    elif "in_out_t" in row.types and (not probes or not operator.rank_limited):
        yield outside(case.giving(type=other), "output-differs")


@breaks("const.type-row", "const_shape.type-row")
def constant_type(case: Case) -> Iterator[Probe]:
    type = SHAPE if case.row.types else INT32
    yield outside(case.but(values=Of(shape=(2,), type=type)).giving(type=type))


@breaks("cond_if.type-row")
def condition_type(case: Case) -> Iterator[Probe]:
    yield outside(case.but(condition=Of(shape=(), type=INT32)))


@breaks("unsupported")
def unsupported(case: Case) -> Iterator[Probe]:
    """The operator's operands are inputs of the graph, since a constant of their type would be unsupported too."""
    operator = case.operator
    row = max(operator.rows, key=lambda row: ("EXT" in row.needs_text, -len(row.needs)))
    needed = sorted(row.needs[0])[0]
    lacking = Target.of(profiles=set(PROFILES) - {needed}) if needed in PROFILES else Target.of(without=needed)
    fed = tuple(name for name, argument in operator.inputs.items() if argument.type in row.types)
    yield outside(replace(case, row=row, fed=fed), target=lacking)
    for name, declared in operator.attributes.items():
        for mode, needs in declared.choices.items():
            if needs:
                yield outside(case.but(**{name: mode}), mode, target=Target.of(without=needs))


@breaks("rank")
def rank(case: Case) -> Iterator[Probe]:
    operator = case.operator
    named = [name for name, argument in operator.inputs.items() if argument.dims]
    for name in named[:: max(len(named) - 1, 1)]:
        yield outside(remade(case, name, shape=(1, *replace(case, settings=defaults(case)).shape_of(name))), name)
    if not named and any(argument.min_rank for argument in operator.inputs.values()):
        yield outside(case.shaped().giving(()) if operator.owner != "concat" else case.shaped().giving((2,)), "0")


@breaks("max-rank")
def max_rank(case: Case) -> Iterator[Probe]:
    if case.operator.owner == "cond_if":
        yield outside(case.but(condition=Of(shape=(1,) * len(TOO_DEEP))), also=("rank",))
        yield inside(case.but(condition=Of(shape=(1,) * LEVEL.MAX_RANK)))
    else:
        yield outside(case.shaped(*TOO_DEEP), also=("rank",))  # the vector of every rank is its neighbour


@breaks("one-element")
def one_element(case: Case) -> Iterator[Probe]:
    scalars = [name for name, argument in case.operator.inputs.items() if argument.kind == "scalar"]
    for at, name in enumerate(scalars):
        yield outside(remade(case, name, shape=() if at else (2,)), name)


@breaks("shape-length")
def shape_length(case: Case) -> Iterator[Probe]:
    for name, argument in case.operator.inputs.items():
        if argument.kind == "shape":
            values = defaults(case).get(name, argument.default)
            yield outside(case.but(**{name: [*values, *values[-2:]][: len(values) + 1 + (name == "padding")]}), name)


@breaks("shared-dimension")
def shared_dimension(case: Case) -> Iterator[Probe]:
    seen: set[str] = set()
    for name, argument in case.operator.inputs.items():
        for axis, dim in enumerate(argument.dims or ()):
            if dim in seen:
                size = case.size(dim)
                yield outside(remade(case, name, shape=with_one(case.shape_of(name), axis, 2 * size)), f"{name}-{dim}")
        seen.update(argument.dims or ())


@breaks("not-constant")
def not_constant(case: Case) -> Iterator[Probe]:
    constants = [name for name, argument in case.operator.inputs.items() if argument.constant]
    tensors = [name for name in constants if case.operator.inputs[name].kind != "shape"]
    for name in tensors or constants[:1]:
        also = () if tensors else ("graph.boundary-type",)
        yield outside(replace(case, fed=(name,)), name, target=Target.of(without="dynamic"), also=also)


@breaks("output-shape")
def output_shape(case: Case) -> Iterator[Probe]:
    """A size is always made larger, since one below 1 would make the graph unpredictable."""

    def larger(axis: int, outputs: list[Layout]) -> list[Layout]:
        *others, last = outputs
        return [*others, Layout(last.type, with_one(last.shape, axis, last.shape[axis] + 1))]

    def deeper(outputs: list[Layout]) -> list[Layout]:
        return [Layout(output.type, (*output.shape, 1)) for output in outputs]

    operator = case.operator
    dims = operator.output_dims
    if dims:
        for axis, dim in enumerate(dims):
            if axis == len(dims) - 1 or dim in ("OD", "OH", "OW", "W"):
                yield outside(replace(case, declared=partial(larger, axis)), dim)
        return
    # An output is never broadcast to, even from size 1.
    yield outside(replace(case.shaped(2, 1), declared=partial(larger, -1)))
    if operator.owner in ("argmax", "pad", "reshape", "slice", "tile", "transpose"):
        yield outside(replace(case, declared=deeper), "rank")


@breaks("dimension-below-one")
def empty(case: Case) -> Iterator[Probe]:
    also = ("past-end",) if case.operator.owner == "slice" else ()
    yield outside(case.shaped(0, 3).but(N=0, start=(0, 0)), also=also)


@breaks("pad.tensor-size", "tile.tensor-size")
def too_large(case: Case) -> Iterator[Probe]:
    """So far over the limit that an implementation without the check fails at once, and does not fill the memory."""
    side = 1 << 24
    yield outside(case.on(INT16).shaped(1, 1).but(padding=(0, side - 1, side - 1, 0), multiples=(side, side)))


@breaks("custom.tensor-size")
def custom_too_large(case: Case) -> Iterator[Probe]:
    yield outside(case.giving((1 << 24, 1 << 24)))


@breaks("max-list-size")
def list_size(case: Case) -> Iterator[Probe]:
    def keep_last_output(block: Block, node: Node) -> None:
        del block.outputs[:-1]

    case = replace(case, edit=keep_last_output)
    name = next(name for name, argument in case.operator.inputs.items() if argument.kind == "list")
    same = Of(between(7, 7), (1,), None if case.row.types else INT32)
    yield outside(case.shaped(1).but(**{name: [same] * (LEVEL.MAX_TENSOR_LIST_SIZE + 1)}))
    yield inside(case.shaped(1).but(**{name: [same] * LEVEL.MAX_TENSOR_LIST_SIZE}))
