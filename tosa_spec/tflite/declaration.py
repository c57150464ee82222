"""All that is stated about a TFLite operator. The reader, the checks and the book read it from here."""

from collections.abc import Callable, Mapping
from dataclasses import dataclass
from functools import cached_property
from typing import Any

from tosa_spec.declaration.declaration import parameters, reached
from tosa_spec.pseudocode import Rule, Shape
from tosa_spec.tflite.model import Operation, Tensor


def same_shape(input: Tensor) -> Shape:
    return input.shape


@dataclass(eq=False)
class Lowering:
    """Each function here takes, by name, what it needs of the operands and the options.

    `function` also takes the Emitter `b`, and gives the TOSA tensor for each output. An operand named `inputs` or
    `outputs` is a list of one or more.
    """

    function: Callable[..., Any]
    types: tuple[str, ...]  # each row gives a type for each operand that is not one of `constants`
    inputs: tuple[str, ...] = ("input",)
    output: str = "output"
    optional: str | None = None  # the last input, if it may be left out
    constants: tuple[str, ...] = ()  # the inputs that give axes, sizes or offsets
    per_channel: str | None = None  # the input that may have a scale for each channel
    quantized: bool = True  # whether 8-bit operands need a scale
    options: str | None = None  # the schema's name for the table
    shape: Callable[..., Any] = same_shape  # gives the output's shape, or a list of them
    checks: tuple[Callable[..., None], ...] = ()

    @property
    def name(self) -> str:
        return self.function.__name__.upper()

    @property
    def owner(self) -> str:
        return f"tflite.{self.function.__name__}"

    @cached_property
    def typed(self) -> tuple[str, ...]:
        """The operands that a row of `types` describes."""
        return tuple(name for name in (*self.inputs, self.output) if name not in self.constants)

    @cached_property
    def option_names(self) -> tuple[str, ...]:
        taken = (name for function in (self.shape, *self.checks, self.function) for name in parameters(function))
        return tuple(name for name in dict.fromkeys(taken) if name not in ("b", *self.inputs, self.output))

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """The operator's own constraints. The general ones apply as well."""
        return tuple(rule.of(self.owner) for rule in reached(self.shape, *self.checks) if isinstance(rule, Rule))

    def operands(self, operation: Operation, tensors: Mapping[str, Tensor]) -> dict[str, Any]:
        """An operation's tensors, by the names that the functions have for them."""
        inputs = [None if name is None else tensors[name] for name in operation.inputs]
        outputs = [tensors[name] for name in operation.outputs]
        named = {"inputs": inputs} if "inputs" in self.inputs else dict(zip(self.inputs, [*inputs, None], strict=False))
        return {**named, self.output: outputs if self.output == "outputs" else outputs[0]}


def lowering(**declared: Any) -> Callable[[Callable[..., Any]], Lowering]:
    return lambda function: Lowering(function, **declared)


def call(function: Callable[..., Any], available: Mapping[str, Any]) -> Any:
    return function(**{name: available[name] for name in parameters(function)})


def constraint(name: str, text: str) -> Rule:
    return Rule("ERROR_IF", name, text)
