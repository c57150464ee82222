"""An operator: a declaration that can be called."""

from collections.abc import Callable, Hashable, Iterable, Iterator, Mapping, Sequence
from functools import cached_property, update_wrapper
from typing import Any

from tosa_spec import lazy_xarray as xr
from tosa_spec.declaration.binding import Bound, bind
from tosa_spec.declaration.checked_call import CheckedCall, Operand, fingerprint
from tosa_spec.declaration.declaration import Declaration, Trait, reached
from tosa_spec.declaration.dimension_names import users_names
from tosa_spec.declaration.table_rules import table_rules
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode.layouts import Layout
from tosa_spec.pseudocode.rules import Rule, Violation
from tosa_spec.pseudocode.target import DEFAULT_TARGET, Target
from tosa_spec.pseudocode.tensors import named, numbered_dims
from tosa_spec.refusal import Refusal


class Operator(Declaration):
    _latest: tuple[Any, CheckedCall] | None = None

    @cached_property
    def rules(self) -> tuple[Rule, ...]:
        """Every rule that a call of the operator is checked against: its own, and then those of its tables."""
        own = [each for each in reached(*self.functions) if isinstance(each, Rule)]
        return tuple(dict.fromkeys(rule.of(self.owner) for rule in (*own, *table_rules(self))))

    def __call__(self, *inputs: Any, target: Target = DEFAULT_TARGET, **keywords: Any) -> Any:
        """Check and compute: arrays or lists in, a DataArray out, or several. A broken rule raises Violation."""
        context = {}
        if self.has(Trait.HAS_STATE):
            if "variables" not in keywords:
                raise TypeError(f"{self.owner}() needs variables, a tosa_spec.Variables that holds the state")
            context["variables"] = keywords.pop("variables")
        bound = bind(self, inputs, keywords)
        names = users_names(self.owner, bound.given)
        call = self._checked(bound, target)
        if call.findings:
            raise Violation(*call.findings)
        results = call.compute([read_only(operand.data) for operand in bound.inputs], **context)
        dims = [self.output_dims or _renamed(result.dims, names) for result in results]
        types = [output.type for output in call.outputs or ()]
        return self.returned(list(map(data_array, apart([result.data for result in results]), dims, types)))

    def _checked(self, bound: Bound, target: Target) -> CheckedCall:
        """A call in a loop over data is checked and planned once, as a node of a graph is."""
        operands = [
            Operand(x.type, x.shape, x.data if argument.constant else None)
            for x, (_, argument, _) in zip(bound.inputs, bound.given, strict=True)
        ]
        if (same := fingerprint(self, operands, bound.outputs, bound.attributes)) is None:
            return CheckedCall(self, operands, bound.outputs, with_sub_graphs(self, bound, target), target)
        key = same, target
        latest = self._latest
        if latest is None or latest[0] != key:
            self._latest = latest = key, CheckedCall(self, operands, bound.outputs, bound.attributes, target)
        return latest[1]

    def returned(self, outputs: list[Any]) -> Any:
        """Outputs as a call gives them: a list for a list, and otherwise one, a tuple, or None."""
        if any(argument.kind == "list" for argument in self.outputs.values()):
            return outputs
        return outputs[0] if len(outputs) == 1 else tuple(outputs) or None


def operator(**declaration: Any) -> Callable[[Callable[..., Any]], Operator]:
    """Declare the function below as an operator. The keywords are the fields of Declaration."""

    def declare(function: Callable[..., Any]) -> Operator:
        declared = Operator(function=function, **declaration)
        update_wrapper(declared, function, updated=())
        return declared

    return declare


def read_only(data: Any) -> Array:
    view: Array = data.view()
    view.flags.writeable = False
    return view


def apart(results: Iterable[Array]) -> Iterator[Array]:
    """Arrays for the user to keep. A view of an input, a constant, a variable or an earlier result is copied."""
    owners = set()
    for data in results:
        owner = id(data if data.base is None else data.base)
        yield data.copy() if owner in owners or not data.flags.writeable else data
        owners.add(owner)


def data_array(data: Array, dims: Sequence[Hashable] | None, type: Type) -> "xr.DataArray":
    return named(dims or numbered_dims(data.ndim), data, type)


def _renamed(dims: Sequence[Hashable], names: Mapping[Hashable, Hashable]) -> Sequence[Hashable] | None:
    if all(dim in names for dim in dims):
        renamed = [names[dim] for dim in dims]
        return None if set(renamed) & set(numbered_dims(len(names))) else renamed
    return None


def with_sub_graphs(operator: Declaration, bound: Bound, target: Target) -> dict[str, Any]:
    """A call's attributes, with each Graph among them made ready for the operator."""
    attributes = dict(bound.attributes)
    for name in [name for name, attribute in operator.attributes.items() if attribute.kind == "graph"]:
        if not hasattr(attributes[name], "as_sub_graph"):
            found = type(attributes[name]).__name__
            raise Refusal(f"{operator.owner}: {name}: expected a Graph, such as Builder makes, found {found}")
        passed = [Layout(x.type, x.shape) for x in bound.inputs[len(operator.inputs) - 1 :]]
        attributes[name] = attributes[name].as_sub_graph(passed, target)
    return attributes
