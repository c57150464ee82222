"""The functions of a file, and the choice of one."""

from collections.abc import Iterator
from dataclasses import dataclass
from typing import Any

from tosa_spec.refusal import Refusal
from tosa_spec.serialization.mlir.parser import Operation, Parser, Region


@dataclass(frozen=True)
class Function:
    path: tuple[str, ...]  # the names of the modules around it, and then its own
    operation: Operation
    variables: list[Operation]  # those that the modules around it declare

    def get(self, attribute: str) -> Any:
        return _get(self.operation, attribute)

    def answers_to(self, name: str) -> bool:
        return any(name == "::".join(self.path[index:]) for index in range(len(self.path)))


def _get(operation: Operation, attribute: str) -> Any:
    value = operation.attributes[attribute].value if attribute in operation.attributes else None
    return value.decode(errors="replace") if isinstance(value, bytes) else value


def _functions(module: Region, path: tuple[str, ...], outer: list[Operation]) -> Iterator[Function]:
    variables = outer + [operation for operation in module.operations if operation.name == "tosa.variable"]
    for operation in module.operations:
        name = _get(operation, "sym_name")
        inner = path if name is None else (*path, str(name))
        for region in operation.regions[:1]:
            if operation.name == "builtin.module":
                yield from _functions(region, inner, variables)
            elif region.operations or region.arguments:
                yield Function(inner, operation, variables)


def choose(parser: Parser, top: Region, name: str | None) -> Function:
    """The function of that name. Without a name it is `main`, or the only public one, or the only one."""
    functions = list(_functions(top, (), []))
    if not functions:
        raise Refusal("it holds no function with a body")
    chosen = [function for function in functions if function.answers_to((name or "main").replace("@", ""))]
    if name is None and not chosen:
        chosen = [function for function in functions if function.get("sym_visibility") != "private"] or functions
    if len(chosen) == 1:
        return chosen[0]
    shown = (chosen or functions)[:20]
    listed = ", ".join(f"{'::'.join(x.path)} (line {parser.line(x.operation.start)})" for x in shown)
    listed += ", ..." * (len(chosen or functions) > len(shown))
    if not chosen:
        raise Refusal(f"it has no function {name!r}; expected one of {listed}")
    if len({function.path for function in chosen}) == 1:
        parser.refuse(f"several functions have one name: {listed}", chosen[1].operation.start)
    raise Refusal(f"choose a function with --function, or function= in Python: {listed}")
