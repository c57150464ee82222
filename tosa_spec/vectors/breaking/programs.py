"""Breaking the rules of control flow, of variables, and on how a graph is put together."""

from collections.abc import Callable, Iterator
from dataclasses import replace
from functools import partial

from tosa_spec.graph import Block, Graph, Node
from tosa_spec.numerics import BOOL, INT8, INT16, INT32, SHAPE, Type
from tosa_spec.ops import GROUPS
from tosa_spec.pseudocode import DEFAULT_TARGET, Layout, Shape, Target
from tosa_spec.vectors.breaking.arguments import TOO_DEEP
from tosa_spec.vectors.breaking.probe import BREAKERS, LEVEL, Breaker, Probe, breaks, inside, outside
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.defaults import never, taking
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import between
from tosa_spec.vectors.valid.programs import declare, nested_graphs, read, write


def _graphs(case: Case) -> list[str]:
    return [name for name, attribute in case.operator.attributes.items() if attribute.kind == "graph"]


def _giving(shape: Shape, layouts: list[Layout], taken: Shape | None = None) -> Graph:
    """A sub-graph with one int32 output, whose input may have another shape than it is given."""
    builder, _ = taking([Layout(x.type, taken or x.shape) for x in layouts])
    return builder.build(builder.tile(builder.const(values=[[7]]), shape))


@breaks("sub-graph-inputs")
def sub_graph_inputs(case: Case) -> Iterator[Probe]:
    for name in _graphs(case):
        wrong = partial(_giving, case.shape, taken=(3, 2))
        yield outside(case.but(**{name: (lambda layouts: never(layouts * 2)) if name == "cond_graph" else wrong}), name)


@breaks("branches-differ")
def branches_differ(case: Case) -> Iterator[Probe]:
    yield outside(case.but(else_graph=partial(_giving, (3, 2))), "else")
    yield outside(case.but(condition=False, then_graph=partial(_giving, (3, 2))).giving(case.shape), "then")


@breaks("body-outputs")
def body_outputs(case: Case) -> Iterator[Probe]:
    yield outside(case.but(body_graph=partial(_giving, (3, 2))))


@breaks("cond_if.condition")
def cond_if_condition(case: Case) -> Iterator[Probe]:
    yield outside(case.but(condition=[True, True]))


@breaks("while_loop.condition")
def while_loop_condition(case: Case) -> Iterator[Probe]:
    yield outside(case.but(cond_graph=partial(never, shape=(2,))), "size")
    yield outside(case.but(cond_graph=partial(never, type=INT32)), "type")


@breaks("max-nesting")
def max_nesting(case: Case) -> Iterator[Probe]:
    case = case.but(input_list=[Of(between(1, 1), (), BOOL), Of(type=INT32)])
    yield outside(case.but(**nested_graphs(case.operator.owner, LEVEL.MAX_NESTING)))
    yield inside(case.but(**nested_graphs(case.operator.owner, LEVEL.MAX_NESTING - 1)))


@breaks("custom.type-row", "while_loop.type-row")
def shape_in_list(case: Case) -> Iterator[Probe]:
    def add(draft: Draft) -> None:
        layouts, builder = [Layout(SHAPE, (2,))], draft.builder
        sizes = builder.const_shape(values=[2, 3])
        if case.operator.owner == "custom":
            builder.custom([sizes], operator_name="none", domain_name="none", outputs=[(INT32, (1,))])
        else:
            inner, arguments = taking(layouts)
            builder.while_loop(
                [sizes], cond_graph=never(layouts), body_graph=inner.build(*arguments), outputs=[(SHAPE, (2,))]
            )

    yield outside(add)


def _using(case: Case, type: Type, shape: Shape, draft: Draft) -> None:
    """Declare a variable, and use it with the case's operator."""
    owner = case.operator.owner
    declare(draft, type, shape, initial=None if owner == "variable_write" or 0 in shape else Of())
    if owner != "variable":
        (read if owner == "variable_read" else write)(draft, type, shape)


def _of_variables(rule: str) -> Callable[[Breaker], Breaker]:
    return breaks(*(f"{operator.owner}.{rule}" for operator in GROUPS["variable"]))


def _declared_as(rule: str, type: Type, shape: Shape, target: Target = DEFAULT_TARGET) -> None:
    @_of_variables(rule)
    def breaker(case: Case) -> Iterator[Probe]:
        also = () if case.operator.owner == "variable" else (f"variable.{rule}",)
        yield outside(partial(_using, case, type, shape), also=also, target=target, row=case.row)


_declared_as("type-row", INT16, (2, 3))
_declared_as("unsupported", INT8, (2, 3), Target.of(without="variable"))
_declared_as("dimension-below-one", INT8, (0, 3))


@_of_variables("max-rank")
def variable_rank(case: Case) -> Iterator[Probe]:
    # VARIABLE limits only the rank of an initial value, and a read needs one.
    also = {"variable": (), "variable_write": ("rank",), "variable_read": ("rank", "variable.max-rank")}
    yield outside(partial(_using, case, INT8, TOO_DEEP), also=also[case.operator.owner], row=case.row)


@_of_variables("operand-count")
def variable_operands(case: Case) -> Iterator[Probe]:
    def add_operand(graph: Graph) -> None:
        next(node for node in graph.main.nodes if node.op == case.operator.name).inputs += ("surplus",)

    def add(draft: Draft) -> None:
        _using(case, INT8, (2, 3), draft)
        draft.feed("surplus", INT8, Of(), (2, 3))
        draft.edits.append(add_operand)

    yield outside(add, row=case.row)


def _steps(*rules: str, **programs: list[Callable[[Draft], None]]) -> None:
    """Programs by label. The one called `legal` is the neighbour."""

    def run(steps: list[Callable[[Draft], None]], draft: Draft) -> None:
        for step in steps:
            step(draft)

    @breaks(*rules)
    def breaker(case: Case) -> Iterator[Probe]:
        for label, steps in programs.items():
            probe = inside if label == "legal" else outside
            yield probe(partial(run, steps), "" if label in ("legal", "only") else label, row=case.row)


_DECLARE, _READ, _WRITE = (partial(step, type=INT8, shape=(2, 3)) for step in (declare, read, write))
_BARE = partial(_DECLARE, initial=None)

_steps("variable.declared-twice", only=[_DECLARE, _DECLARE])
_steps("variable.initial-value", only=[partial(_DECLARE, shape=(4, 5), initial=[1, 2, 3])])
_steps("variable.tensor-size", only=[partial(_BARE, shape=(1 << 16, 1 << LEVEL.MAX_LOG2_SIZE - 16))])
_steps("variable_write.undeclared", only=[_WRITE])
_steps("variable_read.undeclared", only=[_READ])
_steps("variable_read.never-written", only=[_BARE, _READ], legal=[_DECLARE, _READ])


def _wiring(rule: str) -> Callable[[Callable[[Block, Node], None]], None]:
    """The function damages a graph of one IDENTITY."""

    def register(edit: Callable[[Block, Node], None]) -> None:
        BREAKERS[f"graph.{rule}"] = lambda case: iter([outside(replace(case.on(INT32), edit=edit))])

    return register


@_wiring("unknown-operator")
def unknown_operator(block: Block, node: Node) -> None:
    node.op = "UNKNOWN"


@_wiring("undeclared-tensor")
def undeclared_tensor(block: Block, node: Node) -> None:
    block.nodes.append(Node("IDENTITY", node.inputs, ("undeclared",)))


@_wiring("no-producer")
def no_producer(block: Block, node: Node) -> None:
    block.tensors["orphan"] = block.tensors[node.inputs[0]]
    node.inputs = ("orphan",)


@_wiring("two-producers")
def two_producers(block: Block, node: Node) -> None:
    block.nodes.append(replace(node))


@_wiring("cycle")
def cycle(block: Block, node: Node) -> None:
    block.tensors["back"] = block.tensors[node.outputs[0]]
    block.nodes.append(Node("IDENTITY", node.outputs, ("back",)))
    node.op, node.inputs = "ADD", (*node.inputs, "back")


@breaks("graph.boundary-type")
def boundary_type(case: Case) -> Iterator[Probe]:
    yield outside(lambda draft: draft.outputs.append(draft.builder.const_shape(values=[2, 3])))


@breaks("graph.input-shape")
def input_shape(case: Case) -> Iterator[Probe]:
    def add(draft: Draft) -> None:
        draft.add(case.on(INT32))
        draft.inputs["input1"] = draft.inputs["input1"].reshape(case.shape[::-1])

    yield outside(add)
