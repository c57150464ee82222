"""Valid vectors that need more than one node: control flow, variables, shapes and CUSTOM."""

from collections.abc import Iterator
from functools import partial
from typing import Any

import numpy as np

from tosa_spec.graph import Builder, Graph, Handle
from tosa_spec.numerics import BOOL, FP32, INT8, INT32, Type
from tosa_spec.pseudocode import Layout, Shape
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.defaults import passing, taking
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import between, mixed, tame
from tosa_spec.vectors.vector import Vector, valid

ANY = Of()


def _combining(operator: str, layouts: list[Layout]) -> Graph:
    """Two results, in an order that tells: the operator on both inputs, and then the first input."""
    builder, (a, b) = taking(layouts)
    return builder.build(getattr(builder, operator)(a, b), builder.identity(a))


def _dividing(layouts: list[Layout]) -> Graph:
    builder, (a,) = taking(layouts)
    return builder.build(builder.intdiv(a, np.zeros([1] * len(a.shape), np.int32)))


def _constant(value: int, layouts: list[Layout]) -> Graph:
    builder, _ = taking(layouts)
    return builder.build(builder.const(values=np.full((3,), value, np.int32)))


def branches(case: Case) -> Iterator[Vector]:
    """Floats are small whole numbers here and in loops, so that every result is exact."""
    two = case.but(then_graph=partial(_combining, "sub"), else_graph=partial(_combining, "add"))
    for type, condition in ((INT32, True), (INT32, False), (FP32, [[True]]), (FP32, [False])):
        each = two.but(condition=condition, input_list=[Of(between(-999, 999), type=type)] * 2)
        label = f"{type}-{'then' if np.all(condition) else 'else'}"
        yield valid(each, label, "values", "Two inputs and two outputs, whose order matters.")
    yield valid(
        case.but(else_graph=_dividing), "branch-not-taken", "values", "Only the branch that is not taken divides by 0."
    )
    empty = case.but(condition=False, input_list=[], then_graph=partial(_constant, 1), else_graph=partial(_constant, 2))
    yield valid(empty, "no-inputs", "values", "The branches take nothing, and give constants.")


def _counting(layouts: list[Layout]) -> Graph:
    builder, (count, *_) = taking(layouts)
    return builder.build(builder.greater(count, np.zeros(count.shape, np.int32)))


def _fibonacci(layouts: list[Layout]) -> Graph:
    """Each pass reads both old values, so neither may be updated in place."""
    builder, (count, a, b) = taking(layouts)
    return builder.build(builder.sub(count, np.ones(count.shape, np.int32)), builder.identity(b), builder.add(a, b))


def _looping(layouts: list[Layout]) -> Graph:
    builder, (count, a, b) = taking(layouts)
    _, a, b = builder.while_loop([count, a, b], cond_graph=_counting(layouts), body_graph=_fibonacci(layouts))
    return builder.build(builder.sub(count, np.ones(count.shape, np.int32)), a, b)


def loops(case: Case) -> Iterator[Vector]:
    def counted(passes: int, type: Type = INT32, shape: Shape = ()) -> Case:
        state = [Of(between(passes, passes), shape, INT32), *[Of(between(-9, 9), type=type)] * 2]
        return case.but(input_list=state, cond_graph=_counting, body_graph=_fibonacci)

    for passes in (0, 1, 20):
        yield valid(counted(passes), f"{passes}-passes", "values", "The condition is tested before each pass.")
    yield valid(counted(5, FP32, (1, 1)), "fp32", "values", "Floats are carried, and the condition has rank 2.")
    yield valid(counted(3).but(body_graph=_looping), "nested", "values", "An inner loop starts afresh on each pass.")


def nested(operator: str, depth: int, layouts: list[Layout]) -> Graph:
    """A sub-graph with `depth` more levels inside it, each of which runs once. Its first input is true."""
    builder, (go, x) = taking(layouts)
    declared = [(layout.type, layout.shape) for layout in layouts]
    if depth:
        graphs = nested_graphs(operator, depth - 1)
        arguments: dict[str, Any] = {name: graph(layouts) for name, graph in graphs.items()}
        arguments |= {"condition": go} if operator == "cond_if" else {}
        return builder.build(*getattr(builder, operator)(input_list=[go, x], **arguments, outputs=declared))
    return builder.build(builder.logical_not(go), builder.add(x, x))


def nested_graphs(operator: str, depth: int) -> dict[str, Any]:
    inner = partial(nested, operator, depth)
    return (
        {"then_graph": inner, "else_graph": passing}
        if operator == "cond_if"
        else {"cond_graph": _first, "body_graph": inner}
    )


def _first(layouts: list[Layout]) -> Graph:
    builder, (go, *_) = taking(layouts)
    return builder.build(builder.identity(go))


def declare(draft: Draft, type: Type, shape: Shape, name: str = "state", initial: Any = ANY) -> None:
    value = None if initial is None else draft.operand(initial, type, shape)
    draft.builder.variable(name=name, var_shape=shape, type=type, initial_value=value, outputs=[])


def read(draft: Draft, type: Type, shape: Shape, name: str = "state") -> None:
    draft.outputs.append(draft.builder.variable_read(name=name, outputs=[(type, shape)]))


def write(draft: Draft, type: Type, shape: Shape, name: str = "state", given: Any = ANY) -> None:
    value = draft.feed(f"written_{len(draft.inputs)}", type, given, shape)
    draft.builder.variable_write(value, name=name, outputs=[])


def _reversed_in_place(builder: Builder, type: Type, shape: Shape) -> Handle:
    """What a variable held. The write takes the read's result, which is the only way to put the two in order."""
    old: Handle = builder.variable_read(name="a", outputs=[(type, shape)])
    builder.variable_write(builder.reverse(old, axis=0) if shape else builder.identity(old), name="a", outputs=[])
    return old


def _reversing(layouts: list[Layout]) -> Graph:
    builder, (count, last) = taking(layouts)
    return builder.build(builder.sub(count, np.int32(1)), _reversed_in_place(builder, last.type, last.shape))


def _state(owner: str, type: Type, shape: Shape, draft: Draft) -> None:
    values = Of(mixed if shape else tame)  # a lone subnormal could be flushed
    declare(draft, type, shape, "a", None if owner == "variable_write" else values)
    declare(draft, type, shape, "b", values)
    read(draft, type, shape, "b")
    if owner == "variable":
        read(draft, type, shape, "a")
    elif owner == "variable_write":
        write(draft, type, shape, "a", values)
    else:
        draft.outputs.append(_reversed_in_place(draft.builder, type, shape))


def _written_in_a_loop(type: Type, draft: Draft) -> None:
    declare(draft, type, (5, 7), "a", Of(mixed))
    state = [draft.feed("passes", INT32, 2), draft.builder.variable_read(name="a")]
    layouts = [Layout(x.type, x.shape) for x in state]
    graphs = {"cond_graph": _counting(layouts), "body_graph": _reversing(layouts)}
    draft.outputs.append(draft.builder.while_loop(state, **graphs, outputs=[(x.type, x.shape) for x in layouts])[1])


def variables(case: Case, turn: int) -> Iterator[Vector]:
    """No result depends on the order of a read and a write that no tensor connects, which is an open question."""
    owner, shape = case.operator.owner, ((5, 7), (2, 1, 3, 2, 1, 2), ())[turn % 3]
    why = {
        "variable": "Each of two variables has its own initial value.",
        "variable_write": "A write leaves another variable as it was.",
        "variable_read": "A read keeps its value when the variable is written later.",
    }[owner]
    yield valid(case, "values", "values", why, partial(_state, owner, case.type, shape))
    if owner == "variable_write":
        why = "A loop's second pass reads what its first has written."
        yield valid(case, "loop", "values", why, partial(_written_in_a_loop, case.type))


def shapes(case: Case) -> Iterator[Vector]:
    def add(draft: Draft) -> None:
        input, builder = draft.feed("input", INT32, Of(), (2, 300)), draft.builder
        shape = builder.const_shape(values=[2, 257])
        start = builder.const_shape(values=[0, 41])
        draft.outputs.append(builder.slice(input, start, shape, name="output"))

    yield valid(case, "values", "values", "Two shapes, which tell SLICE where to start and how much to take.", add)


def custom(case: Case) -> Iterator[Vector]:
    def rotated(outputs: list[Layout]) -> list[Layout]:
        return [*outputs[1:], outputs[0]]

    inputs = [Of(mixed, (5,), INT32), Of(mixed, (2, 3), INT8), Of(mixed, (), BOOL)]
    each = Case(case.operator, case.row, declared=rotated).but(input_list=inputs, implementation_attrs=b"\1")
    yield valid(each, "values", "values", "Three inputs of different types, and an attribute that orders the outputs.")


def wirings() -> Iterator[Vector]:
    def add(reverse: bool, draft: Draft) -> None:
        builder, input = draft.builder, draft.feed("input", INT32, Of(), (2, 3))
        draft.feed("unread", INT32, Of(), (1,))
        twice = builder.add(input, input, name="twice")
        builder.sub(twice, input, name="unused")
        draft.outputs += [builder.sub(input, builder.add(twice, twice), name="last"), twice]
        if reverse:
            draft.edits.append(lambda graph: graph.main.nodes.reverse())

    why = "A tensor is read twice and is an output too, and an input and a result are never read."
    yield Vector("graph/shared-tensors", "shapes", why, partial(add, False))
    yield Vector("graph/out-of-order", "shapes", "Nodes are listed before those that they read.", partial(add, True))
