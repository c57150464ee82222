"""Where the graph of a vector is put together, with its inputs, whether or not it is legal."""

from collections.abc import Callable
from contextlib import suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_spec.declaration import CheckedCall, Operand, Operator
from tosa_spec.declaration.arguments import REQUIRED
from tosa_spec.declaration.binding import bind
from tosa_spec.declaration.declaration import parameters
from tosa_spec.declaration.direct_calls import with_sub_graphs
from tosa_spec.graph import Builder, Graph, Handle
from tosa_spec.numerics import INT32, SHAPE, Array, Type, convert
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Layout
from tosa_spec.pseudocode.rules import gathered
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.defaults import defaults
from tosa_spec.vectors.building.draws import Draw, Fill, tame


class Draft:
    def __init__(self, draw: Draw, fill: Fill = tame) -> None:
        self.draw, self.fill = draw, fill
        self.builder = Builder()
        self.inputs: dict[str, Array] = {}
        self.outputs: list[Handle] = []
        self.edits: list[Callable[[Graph], object]] = []

    def operand(self, given: Any, type: Type, shape: tuple[int, ...]) -> Operand:
        """`given` is the values, or an Of. `type` and `shape` are the declared ones."""
        if isinstance(given, Of):
            type, shape = given.type or type, shape if given.shape is None else given.shape
            given = (given.fill or self.fill)(self.draw, type, shape)
        data = convert(np.asarray(given), type)
        return Operand(type, data.shape, data)

    def feed(self, name: str, type: Type, given: Any, shape: tuple[int, ...] = ()) -> Handle:
        """Add an input of the graph."""
        operand = self.operand(given, type, shape)
        self.inputs[name] = np.asarray(operand.data)
        return self.builder.input(name, operand.type, operand.shape)

    def add(self, case: Case, label: str = "") -> None:
        """Add a node, whose outputs are outputs of the graph. `label` sets its names apart from other nodes'."""
        operator, prefix = case.operator, f"{label}_" if label else ""
        keywords = self._keywords(case)
        outputs = self._outputs(case, keywords)
        outputs = case.declared(outputs) if case.declared else outputs
        for name, argument in operator.inputs.items():
            if argument.kind == "list":
                given = enumerate(keywords[name])
                keywords[name] = [self.feed(f"{prefix}{name}_{at}", x.type, x.data) for at, x in given]
            elif name in case.fed or not (argument.constant or name in case.held):
                keywords[name] = self.feed(prefix + name, keywords[name].type, keywords[name].data)
        declared = [(output.type, output.shape) for output in outputs]
        made = self.builder.apply(operator, **keywords, outputs=declared, name=f"{prefix}output")
        handles = [made] if isinstance(made, Handle) else list(made)
        self.outputs += [handle for handle in handles if handle.type is not SHAPE]
        if edit := case.edit:
            self.edits.append(lambda graph: edit(graph.main, graph.main.nodes[at]))
            at = len(self.builder.build().main.nodes) - 1

    def call(self, case: Case) -> CheckedCall:
        """The case, checked, without adding it."""
        return _checked(case.operator, self._keywords(case))

    def finish(self) -> Graph:
        if not self.outputs:  # a test folder must name one
            self.outputs.append(self.builder.identity(self.feed("bystander", INT32, [1]), name="unaffected"))
        graph = self.builder.build(*self.outputs)
        for edit in self.edits:
            edit(graph)
        return graph

    def _keywords(self, case: Case) -> dict[str, Any]:
        case = replace(case, settings=defaults(case) | dict(case.settings))
        operator, settings = case.operator, case.settings
        keywords: dict[str, Any] = dict(case.row.types)
        for name, argument in operator.inputs.items():
            given = settings.get(name, Of() if argument.default is REQUIRED else argument.default)
            type = case.type_of(name) if argument.type else INT32
            if argument.kind == "list":
                keywords[name] = [self.operand(each, type, case.shape) for each in given]
            else:
                given = [given] if argument.kind == "scalar" and np.isscalar(given) else given
                keywords[name] = self.operand(given, type, case.shape_of(name) if isinstance(given, Of) else ())
        for name, attribute in operator.attributes.items():
            if attribute.kind == "graph":
                keywords[name] = settings[name]([Layout(x.type, x.shape) for x in keywords["input_list"]])
            elif attribute.kind == "data":
                keywords[name] = self.operand(settings[name], case.type_of("output"), case.shape)
            elif name in settings:
                keywords[name] = settings[name]
            elif attribute.binds:
                keywords[name] = case.row.types[attribute.binds]
            elif name == "axis":
                keywords[name] = max(len(case.shape) - 1, 0)
        return keywords

    def _outputs(self, case: Case, keywords: dict[str, Any]) -> list[Layout]:
        """The outputs that an implementation would expect if it overlooked whatever is wrong with the node.

        With any others it would still report an error, for their shape, and its missing check would go unseen.
        """
        operator = case.operator
        if operator.shape is None:
            return [Layout(x.type, x.shape) for x in keywords["input_list"]]
        call, shape = _checked(operator, keywords), None
        token = gathered.set(_Overlooked())
        try:
            with suppress(ArithmeticError, LookupError, ValueError):
                shape = operator.shape(**{name: call.known[name] for name in parameters(operator.shape)})
        finally:
            gathered.reset(token)
        if isinstance(shape, list):
            return shape
        types = [case.type_of(name) for name, argument in operator.outputs.items() if argument.type]
        if shape is None:
            plain = Case(operator, case.row)
            shape = self._outputs(plain, self._keywords(plain))[0].shape
        elif call.outputs is None:
            shape = tuple(max(size, 1) for size in shape)  # so that an error does not turn unpredictable
        return [Layout(type, shape) for type in types]


def _checked(operator: Operator, keywords: dict[str, Any]) -> CheckedCall:
    bound = bind(operator, (), keywords)
    return CheckedCall(operator, bound.inputs, bound.outputs, with_sub_graphs(operator, bound, DEFAULT_TARGET))


class _Overlooked(list[Finding]):
    def append(self, finding: Finding) -> None:
        """Forget the finding, so that the checks never stop."""
