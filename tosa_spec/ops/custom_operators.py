"""CUSTOM, and the functions that users register for it."""

from collections.abc import Callable, Sequence
from typing import Any, TypeVar

from tosa_spec.declaration import TEXT, Attribute, Trait, operator, rows, tensor_list
from tosa_spec.declaration.direct_calls import read_only
from tosa_spec.numerics import exactly
from tosa_spec.pseudocode import Layout, Rule, Tensor, error_if, numbered
from tosa_spec.refusal import Refusal

Function = TypeVar("Function", bound=Callable[..., Sequence[Any]])

WRONG_OUTPUTS = Rule("ERROR_IF", "wrong-outputs", "The registered function gives outputs of the declared shapes.")

REGISTERED: dict[tuple[str, str], Callable[..., Sequence[Any]]] = {}


def register_custom(domain_name: str, operator_name: str) -> Callable[[Function], Function]:
    """Register `function(input_list, implementation_attrs)`, which takes a list of arrays and returns one."""

    def register(function: Function) -> Function:
        REGISTERED[domain_name, operator_name] = function
        return function

    return register


@operator(
    section="2.15.1",
    inputs={"input_list": tensor_list()},
    attributes={"operator_name": TEXT, "domain_name": TEXT, "implementation_attrs": Attribute("bytes", default=b"")},
    outputs={"output_list": tensor_list()},
    types=rows("""
        needs
        PRO-INT|PRO-FP
    """),
    stated=("outputs",),
    traits=Trait.USER_DEFINED,
)
def custom(
    input_list: Sequence[Tensor],
    *, operator_name: str, domain_name: str, implementation_attrs: bytes, output_list: Sequence[Layout],
) -> list[Tensor]:  # fmt: skip
    """Call an operator that TOSA does not define."""
    function = REGISTERED.get((domain_name, operator_name))
    if function is None:
        raise Refusal(
            f"CUSTOM {operator_name!r} of domain {domain_name!r} has no function; see tosa_spec.register_custom"
        )
    results = function([read_only(input.data) for input in input_list], implementation_attrs)
    error_if(len(results) != len(output_list), WRONG_OUTPUTS, declared=len(output_list), given=len(results))
    outputs = []
    for result, declared in zip(results, output_list, strict=True):
        values = exactly(result, declared.type, f"the result of {operator_name}", rounding=True)
        error_if(values.shape != declared.shape, WRONG_OUTPUTS, declared=declared.shape, given=values.shape)
        outputs.append(numbered(values, declared.type))
    return outputs
