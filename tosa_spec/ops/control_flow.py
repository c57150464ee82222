"""Operators that run sub-graphs."""

from collections.abc import Sequence

from tosa_spec.declaration import GRAPH, Trait, operator, rows, tensor, tensor_list
from tosa_spec.numerics import BOOL
from tosa_spec.pseudocode import Layout, Level, Rule, SubGraph, Tensor, error_if, same_layouts

NESTING = Rule("ERROR_IF", "max-nesting", "Control flow is nested at most MAX_NESTING deep.")
GRAPH_INPUTS = Rule("ERROR_IF", "sub-graph-inputs", "A sub-graph's inputs have the types and shapes of input_list.")
BRANCHES_DIFFER = Rule("ERROR_IF", "branches-differ", "Both branches give outputs of the same types and shapes.")
BODY_OUTPUTS = Rule("ERROR_IF", "body-outputs", "The body's outputs have the types and shapes of its inputs.")
CONDITION = Rule("ERROR_IF", "condition", "The condition is a single bool.")

TYPES = rows("""
    needs
    EXT-CONTROLFLOW
""")


def check_nesting(nesting_depth: int, level: Level) -> None:
    error_if(nesting_depth >= level.MAX_NESTING, NESTING, depth=nesting_depth + 1, MAX_NESTING=level.MAX_NESTING)


def check_graph_inputs(input_list: Sequence[Layout], **graphs: SubGraph) -> None:
    for name, graph in graphs.items():
        error_if(
            not same_layouts(graph.inputs, input_list), GRAPH_INPUTS, input_list=input_list, **{name: graph.inputs}
        )


def cond_if_outputs(
    condition: Layout, input_list: Sequence[Layout], then_graph: SubGraph, else_graph: SubGraph
) -> list[Layout]:
    check_graph_inputs(input_list, then_graph=then_graph, else_graph=else_graph)
    agree = same_layouts(then_graph.outputs, else_graph.outputs)
    error_if(not agree, BRANCHES_DIFFER, then_graph=then_graph.outputs, else_graph=else_graph.outputs)
    error_if(condition.size != 1, CONDITION, condition=condition)
    return list(then_graph.outputs)


@operator(
    section="2.16.1",
    inputs={"condition": tensor("bool"), "input_list": tensor_list()},
    attributes={"then_graph": GRAPH, "else_graph": GRAPH},
    outputs={"output_list": tensor_list()},
    types=TYPES,
    shape=cond_if_outputs,
    checks=(check_nesting,),
    rank_limited=("condition",),
    traits=Trait.BRANCHES,
)
def cond_if(
    condition: Tensor, input_list: Sequence[Tensor], *, then_graph: SubGraph, else_graph: SubGraph
) -> list[Tensor]:
    """Run one of two sub-graphs, as a condition chooses."""
    return then_graph(input_list) if condition.data.item() else else_graph(input_list)


def while_loop_outputs(input_list: Sequence[Layout], cond_graph: SubGraph, body_graph: SubGraph) -> list[Layout]:
    check_graph_inputs(input_list, cond_graph=cond_graph, body_graph=body_graph)
    agree = same_layouts(body_graph.outputs, input_list)
    error_if(not agree, BODY_OUTPUTS, input_list=input_list, body_graph=body_graph.outputs)
    single_bool = [(output.type, output.size) for output in cond_graph.outputs] == [(BOOL, 1)]
    error_if(not single_bool, CONDITION, cond_graph=cond_graph.outputs)
    return list(input_list)


@operator(
    section="2.16.2",
    inputs={"input_list": tensor_list()},
    attributes={"cond_graph": GRAPH, "body_graph": GRAPH},
    outputs={"output_list": tensor_list()},
    types=TYPES,
    shape=while_loop_outputs,
    checks=(check_nesting,),
    traits=Trait.LOOPS,
)
def while_loop(input_list: Sequence[Tensor], *, cond_graph: SubGraph, body_graph: SubGraph) -> Sequence[Tensor]:
    """Pass a list of tensors through one sub-graph for as long as another says to."""
    state = input_list
    while cond_graph(state)[0].data.item():
        state = body_graph(state)
    return state
