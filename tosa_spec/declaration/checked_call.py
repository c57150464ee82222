"""One call of an operator, in two phases: checked without data, then computed any number of times."""

from collections.abc import Callable, Hashable, Mapping, Sequence
from copy import copy
from dataclasses import dataclass, replace
from functools import cache, lru_cache
from typing import Any

import numpy as np

from tosa_spec.declaration import table_rules
from tosa_spec.declaration.arguments import Argument, Row
from tosa_spec.declaration.declaration import Declaration, Trait, parameters
from tosa_spec.declaration.evaluation import Evaluator, evaluator
from tosa_spec.declaration.unknown_sizes import settled
from tosa_spec.engine.tensors import Memo
from tosa_spec.numerics import FP64, Array, Type
from tosa_spec.pseudocode import DEFAULT_TARGET, Layout, Target, Tensor, check_size, same_layouts
from tosa_spec.pseudocode.rules import ChecksStopped, Finding, Violation, error_if, gathered, level_check
from tosa_spec.pseudocode.tensors import Shape, numbered_dims


@dataclass(slots=True)
class Operand:
    """An input, as far as it is known before a run."""

    type: Type
    shape: Shape
    data: Array | None = None
    constant: bool = True  # comes straight from CONST or CONST_SHAPE


class CheckedCall:
    """Making one runs every check that needs no data. It can be computed if `findings` is empty.

    Each of `outputs` is a declared Layout, or just a Type if its shape is to be inferred; None infers a whole list.
    A check on a compile-time constant that has no `data` is left out: make another when the data arrives.
    """

    def __init__(
        self,
        operator: Declaration,
        inputs: Sequence[Operand],
        outputs: Sequence[Layout | Type] | None,
        attributes: Mapping[str, Any],
        target: Target = DEFAULT_TARGET,
        nesting_depth: int = 0,
    ) -> None:
        self.operator, self.inputs, self.attributes, self.target = operator, inputs, attributes, target
        self.declared_outputs = outputs
        self.outputs: list[Layout] | None = None
        self.types: dict[str, Type] = {}
        self.row: Row | None = None
        self.memo: Memo = {}
        # What the operator's functions may ask for by name.
        self.known: dict[str, Any] = {"level": target.level, "nesting_depth": nesting_depth}
        self._places = _places(operator, "inputs", len(inputs))
        findings: list[Finding] = []
        token = gathered.set(findings)
        try:
            self._check(outputs, findings)
        finally:
            gathered.reset(token)
        self.findings = [self._owned(finding) for finding in findings]

    def again(self, inputs: Sequence[Operand]) -> "CheckedCall":
        """The call, with the same fingerprint, on other inputs."""
        arguments = zip(self.operator.inputs.values(), inputs, strict=False)
        if all(x.data is None or argument.constant for argument, x in arguments):
            return self
        other = copy(self)
        other.inputs, other.memo = inputs, {}
        return other

    @property
    def terms(self) -> int:
        """How many the definition works through: the products of a sum, or the elements of its largest tensor."""
        sizes = [Layout(x.type, x.shape).size for x in (*self.inputs, *(self.outputs or ()))]
        return max([self._call(self.operator.terms, []) or 0, *sizes])

    def arguments(self, inputs: Sequence[Array], how: Evaluator, **overrides: Any) -> dict[str, Any]:
        """What the operator's function is called with."""
        wanted = parameters(self.operator.function)
        arguments = {name: overrides[name] if name in overrides else self.known.get(name) for name in wanted}
        for name, argument, place in self._places or ():
            if argument.kind == "tensor":
                data = inputs[place.start]
                dims = argument.dims or numbered_dims(data.ndim)
                arguments[name] = how.tensor(dims, data, self.inputs[place.start].type)
            elif argument.kind == "list":
                pairs = zip(inputs[place], self.inputs[place], strict=True)
                arguments[name] = [how.tensor(numbered_dims(data.ndim), data, x.type) for data, x in pairs]
        return arguments

    def unrounded(self, inputs: Sequence[Array], **overrides: Any) -> Any:
        """What the operator's function returns, before anything is stored."""
        how = evaluator.get()
        return how.function(self.operator.function)(**self.arguments(inputs, how, **overrides))

    def compute(self, inputs: Sequence[Array], **context: Any) -> list[Tensor]:
        """The outputs. Raises Violation if a REQUIRE fails. `context` gives variables and runnable sub-graphs."""
        return self._stored(inputs, context, [output.type for output in self.outputs or ()], self.memo)

    def reference(self, inputs: Sequence[Array], **context: Any) -> list[Tensor]:
        """The outputs with every float left as float64, unrounded. The inputs may be float64 too."""
        floats = [name for name, type in self.types.items() if type.is_float]
        wide = {} if self.operator.has(Trait.HAS_STATE) else dict.fromkeys(floats, FP64)  # a variable keeps its type
        types = [FP64 if output.type.is_float else output.type for output in self.outputs or ()]
        return self._stored(inputs, wide | context, types, {})

    def _stored(
        self, inputs: Sequence[Array], overrides: Mapping[str, Any], types: Sequence[Type], memo: Memo
    ) -> list[Tensor]:
        output, dims = evaluator.get().output, self.operator.output_dims
        try:
            with np.errstate(all="ignore"):
                results = self.unrounded(inputs, **overrides)
                results = results if isinstance(results, list | tuple) else [results]
                return [output(result, dims, type, memo) for result, type in zip(results, types, strict=False)]
        except Violation as violation:
            raise Violation(*map(self._owned, violation.findings)) from None

    def _owned(self, finding: Finding) -> Finding:
        return replace(finding, rule=finding.rule.of(self.operator.owner))

    def _check(self, outputs: Sequence[Layout | Type] | None, findings: list[Finding]) -> None:
        operator = self.operator
        self._check_attributes()
        output_places = [] if outputs is None else _places(operator, "outputs", len(outputs))
        if self._places is None or output_places is None:
            error_if(True, table_rules.OPERAND_COUNT, inputs=len(self.inputs), outputs=len(outputs or ()))
            declared = [output for output in outputs or () if isinstance(output, Layout)]
            for layout in [Layout(operand.type, operand.shape) for operand in self.inputs] + declared:
                check_size("operand", layout, self.target.level)
        else:
            typed = [(name, argument, x.type) for name, argument, place in self._places for x in self.inputs[place]]
            for name, argument, place in output_places:
                typed += [(name, argument, x if isinstance(x, Type) else x.type) for x in (outputs or ())[place]]
            self.types, self.row, misfits = table_rules.check_types(operator, typed, self.known, self.target)
            self.known.update(self.types)
            self._check_inputs(self._places, misfits)
            self._check_outputs(outputs, self._call(operator.shape, findings))
        for check in operator.checks:
            self._call(check, findings)

    def _check_attributes(self) -> None:
        declared = self.operator.attributes
        for name, attribute in declared.items():
            value = self.attributes.get(name, attribute.default if attribute.optional else None)
            if table_rules.check_attribute(name, attribute, value, self.target):
                self.known[name] = value
        for name in self.attributes.keys() - declared.keys():
            error_if(True, table_rules.ATTRIBUTE, unknown=name)

    def _check_inputs(self, places: Sequence[tuple[str, Argument, slice]], misfits: set[str]) -> None:
        with_dims = {}
        for name, argument, place in places:
            operands = self.inputs[place]
            if argument.constant and not operands[0].constant and "EXT-DYNAMIC" not in self.target.features:
                error_if(True, table_rules.NOT_CONSTANT, operand=name)
            if not self._check_layouts(name, argument, operands):
                continue
            data = operands[0].data if argument.constant and name not in misfits else None
            if argument.kind in ("scalar", "shape"):
                del self.known[name]
                if data is not None:
                    self.known[name] = data.item() if argument.kind == "scalar" else tuple(data.tolist())
            elif argument.dims:
                with_dims[name] = self.known[name]
                if data is not None and data.size:  # an empty one has its finding already
                    self.known[f"{name} values"] = evaluator.get().tensor(argument.dims, data, operands[0].type)
        if len(with_dims) > 1:
            table_rules.check_shared_dimensions(with_dims)

    def _check_layouts(self, name: str, argument: Argument, operands: Sequence[Operand | Layout]) -> bool:
        level, usable = self.target.level, True
        layouts = [Layout(x.type, x.shape, argument.dims or numbered_dims(len(x.shape))) for x in operands]
        for layout in layouts:
            check_size(name, layout, level)
            usable &= table_rules.check_rank(name, argument, layout, level, name in self.operator.rank_limited)
        if argument.kind == "list":
            limit = level.MAX_TENSOR_LIST_SIZE
            level_check(len(layouts) <= limit, table_rules.MAX_LIST, **{name: len(layouts)}, MAX_TENSOR_LIST_SIZE=limit)
        if usable:
            self.known[name] = layouts if argument.kind == "list" else layouts[0]
        return usable

    def _check_outputs(self, declared: Sequence[Layout | Type] | None, shape: Any) -> None:
        is_list = isinstance(shape, list)
        declared = shape if declared is None and is_list else declared
        if declared is None or (shape is None and any(isinstance(output, Type) for output in declared)):
            return
        types = [output if isinstance(output, Type) else output.type for output in declared]
        computed = None if shape is None else shape if is_list else [Layout(type, shape) for type in types]
        self.outputs = []
        for at, output in enumerate(declared):
            found = computed[at].shape if computed and at < len(computed) else ()
            self.outputs.append(Layout(types[at], found if isinstance(output, Type) else settled(output.shape, found)))
        places = _places(self.operator, "outputs", len(declared)) or ()
        usable = [self._check_layouts(name, argument, self.outputs[place]) for name, argument, place in places]
        if computed is not None and all(usable) and not same_layouts(self.outputs, computed):
            given = self.outputs if len(self.outputs) != 1 or is_list else self.outputs[0].shape
            error_if(True, table_rules.OUTPUT_SHAPE, declared=given, computed=shape)

    def _call(self, function: Callable[..., Any] | None, findings: list[Finding]) -> Any:
        """Run a shape or check function if all that it takes is known. After an error its result means nothing."""
        if function is None:
            return None
        try:
            arguments = [self.known[key] for key in _keys(function)]
        except KeyError:
            return None
        own: list[Finding] = []
        token = gathered.set(own)
        try:
            result = evaluator.get().function(function)(*arguments)
        except ChecksStopped:
            result = None
        finally:
            gathered.reset(token)
        if not own:
            return result
        findings += own
        return None if any(finding.rule.kind == "ERROR_IF" for finding in own) else result


def fingerprint(
    operator: Declaration,
    inputs: Sequence[Operand],
    outputs: Sequence[Layout | Type] | None,
    attributes: Mapping[str, Any],
) -> Hashable | None:
    """Equal for two calls on one target only if their checks and plans are the same. None where that is not known."""
    if any(attribute.kind in ("graph", "data") for attribute in operator.attributes.values()):
        return None
    arguments = zip(operator.inputs.values(), inputs, strict=False)
    values = [x.data is None or x.data.tobytes() for argument, x in arguments if argument.constant]
    made = None if outputs is None else tuple([x if isinstance(x, Type) else (x.type, x.shape) for x in outputs])
    # repr tells -0.0 from 0.0.
    return (
        operator,
        evaluator.get(),
        made,
        repr(attributes),
        *values,
        *[(x.type, x.shape, x.constant, x.data is None) for x in inputs],
    )


@cache
def _keys(function: Callable[..., Any]) -> list[str]:
    """Where in `known` the arguments of a shape or check function are."""
    return [f"{name} values" if kind is Tensor else name for name, kind in parameters(function).items()]


@lru_cache(1024)
def _places(operator: Declaration, side: str, count: int) -> Sequence[tuple[str, Argument, slice]] | None:
    """Which of so many operands each argument takes, or None if the count is wrong. A list comes last."""
    arguments: Mapping[str, Argument] = getattr(operator, side)
    places = [
        (name, a, slice(at, None if a.kind == "list" else at + 1)) for at, (name, a) in enumerate(arguments.items())
    ]
    open_ended = bool(places) and places[-1][1].kind == "list"
    return places if (count >= len(places) - 1 if open_ended else count == len(places)) else None
