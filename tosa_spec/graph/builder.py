"""Build a graph by calling operators, with the shapes of their outputs inferred."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, replace
from functools import partial
from typing import Any

from tosa_spec.declaration import CheckedCall, Operand, Operator, Trait
from tosa_spec.declaration.binding import bind
from tosa_spec.declaration.dimension_names import users_names
from tosa_spec.declaration.direct_calls import read_only, with_sub_graphs
from tosa_spec.declaration.unknown_sizes import UNKNOWN, open_dimensions
from tosa_spec.graph.dynamic import with_sizes_filled
from tosa_spec.graph.graph import Graph
from tosa_spec.graph.model import Block, Node, TensorInfo
from tosa_spec.numerics import SHAPE, Array, Type, as_type
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import DEFAULT_TARGET, Layout, Shape, Target, Violation
from tosa_spec.refusal import Refusal
from tosa_spec.text import free_name


@dataclass(slots=True, repr=False)
class Handle(Operand):
    """A tensor of the graph that is being built."""

    name: str = ""
    builder: "Builder | None" = None

    def __repr__(self) -> str:
        return f"<{self.name}: {Layout(self.type, self.shape)}>"


class Builder:
    """Each operator is a method, with the arguments of its direct call. Arrays and numbers become constants.

    `name=` names the output. A call that breaks a rule raises Violation, unless it declares its own
    `outputs=[(type, shape), ...]`: then it is taken as it is, which is how to build a graph that should fail.
    """

    def __init__(self, target: Target = DEFAULT_TARGET) -> None:
        self.target = target
        self._main = Block()
        self._sub_graphs: dict[str, Block] = {}
        self._variables: dict[str, tuple[Type, Shape]] = {}

    def input(self, name: str, type: Any, shape: Sequence[int]) -> Handle:
        """Add an input. A size of -1 is taken from the array that a run is given."""
        handle = self._declare(name, "input", as_type(type), open_dimensions(tuple(shape)))
        self._main.inputs.append(handle.name)
        return handle

    def build(self, *outputs: Handle) -> Graph:
        names = [self._own(output).name for output in outputs]
        main = Block(dict(self._main.tensors), list(self._main.nodes), list(self._main.inputs), names)
        return Graph({"main": main, **self._sub_graphs})

    def __getattr__(self, name: str) -> Callable[..., Any]:
        if name.upper() not in OPERATORS:
            raise AttributeError(f"{name!r} is not a TOSA operator")
        return partial(self.apply, OPERATORS[name.upper()])

    def apply(self, operator: Operator, /, *inputs: Any, location: str | None = None, **keywords: Any) -> Any:
        """Add one call of an operator, and give its output, or several."""
        name = None if "name" in operator.attributes else keywords.pop("name", None)
        as_declared = "outputs" in keywords
        if operator.has(Trait.READS_STATE) and keywords.get("name") in self._variables:
            keywords.setdefault("outputs", [self._variables[keywords["name"]]])
        bound = bind(operator, inputs, keywords)
        users_names(operator.owner, bound.given)
        layouts: Any = bound.outputs
        if not as_declared:
            operands: Sequence[Operand] = bound.inputs
            if any(size is UNKNOWN for operand in operands for size in operand.shape):
                operands = with_sizes_filled(operator, operands)
            call = CheckedCall(
                operator, operands, bound.outputs, with_sub_graphs(operator, bound, self.target), self.target
            )
            if call.findings:
                raise Violation(*call.findings)
            layouts = _left_open(call, layouts) if call.outputs is None else call.outputs

        attributes = dict(bound.attributes)
        data = attributes.pop("values", None)
        names = [self._operand(x, what).name for x, (what, _, _) in zip(bound.inputs, bound.given, strict=True)]
        for key, value in attributes.items():
            if isinstance(value, Graph):
                attributes[key] = self._adopt(key, value)
        if operator.has(Trait.DECLARES_STATE):
            self._variables[attributes["name"]] = attributes["type"], attributes["var_shape"]
        outputs = [
            self._declare(f"{name}_{at}" if name and at else name, operator.owner, layout.type, layout.shape, data)
            for at, layout in enumerate(layouts)
        ]
        self._main.nodes.append(Node(operator.name, tuple(names), tuple(x.name for x in outputs), attributes, location))
        return operator.returned(outputs)

    def _operand(self, operand: Operand, what: str) -> Handle:
        if isinstance(operand, Handle):
            return self._own(operand)
        handle = self._declare(None, what, operand.type, operand.shape, operand.data)
        self._main.nodes.append(Node("CONST_SHAPE" if operand.type is SHAPE else "CONST", (), (handle.name,)))
        return handle

    def _own(self, handle: Handle) -> Handle:
        if not isinstance(handle, Handle) or handle.builder is not self:
            raise Refusal(f"expected a tensor of this builder, found {handle!r}; a sub-graph sees only its own inputs")
        return handle

    def _declare(self, name: str | None, stem: str, type: Type, shape: Shape, data: Array | None = None) -> Handle:
        tensors = self._main.tensors
        if name in tensors:
            raise Refusal(f"the graph already has a tensor named {name!r}")
        name = name or free_name(f"{stem}_{len(tensors)}", tensors, suffix="_")
        data = None if data is None else data.copy()
        tensors[name] = TensorInfo(type, tuple(-1 if size is UNKNOWN else int(size) for size in shape), data)
        tensors[name].private = True
        return Handle(type, shape, None if data is None else read_only(data), data is not None, name, self)

    def _adopt(self, attribute: str, graph: Graph) -> str:
        """Take in another graph's blocks, under new names, and give that of its main block."""
        names = {}
        for old in graph.blocks:
            stem = attribute if old == "main" else "block"
            names[old] = free_name(f"{stem}_{len(self._sub_graphs)}", self._sub_graphs, suffix="_")
            self._sub_graphs[names[old]] = Block()
        for old, block in graph.blocks.items():
            nodes = [replace(node, attributes=_with_blocks_renamed(node, names)) for node in block.nodes]
            self._sub_graphs[names[old]] = replace(block, nodes=nodes)
        return names["main"]


def _left_open(call: CheckedCall, types: Sequence[Type] | None) -> list[Layout]:
    """Outputs whose sizes cannot be told until a run settles those of the inputs."""
    if types is None or not any(size is UNKNOWN for operand in call.inputs for size in operand.shape):
        raise Refusal(f"{call.operator.owner}: the output's shape cannot be inferred; give outputs=[(type, shape)]")
    dims = call.operator.output_dims
    rank = len(dims or call.known.get("shape") or call.inputs[0].shape)
    return [Layout(type, (UNKNOWN,) * rank) for type in types]


def _with_blocks_renamed(node: Node, names: dict[str, str]) -> dict[str, Any]:
    return {key: names.get(value, value) if key.endswith("_graph") else value for key, value in node.attributes.items()}
