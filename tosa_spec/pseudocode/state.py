"""What an operator can reach beyond its own operands: sub-graphs and variables."""

from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from tosa_spec.numerics import Array
from tosa_spec.pseudocode.layouts import Layout
from tosa_spec.pseudocode.tensors import Tensor


@dataclass(frozen=True)
class SubGraph:
    """A graph given as an attribute. Checks read its inputs and outputs; the operator calls it."""

    inputs: Sequence[Layout]
    outputs: Sequence[Layout]
    run: Callable[[Sequence[Tensor]], list[Tensor]] | None = None

    def __call__(self, input_list: Sequence[Tensor]) -> list[Tensor]:
        if self.run is None:
            raise TypeError("this sub-graph can be checked but not run")
        return self.run(input_list)


@dataclass
class Variables:
    """The state of a graph, by name."""

    declared: dict[str, Layout] = field(default_factory=dict)
    values: dict[str, Array] = field(default_factory=dict)  # these outlive a run
    declared_here: set[str] = field(default_factory=set)  # by the present run of the present graph or sub-graph
