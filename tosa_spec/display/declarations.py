"""An operator's declaration, as tables."""

from collections.abc import Iterator, Mapping

from tosa_spec.declaration import Argument, Attribute, Operator, Trait
from tosa_spec.declaration.arguments import REQUIRED
from tosa_spec.display.markup import Markdown, code, paragraphs, table

ATTRIBUTE_TYPES = {
    "flag": "bool",
    "integer": "int32",
    "integers": "int32",
    "type": "a type",
    "element": "as the input",
    "data": "a tensor",
}


def arguments(operator: Operator, /, **meanings: str) -> Markdown:
    """The inputs, attributes and outputs, and how Python calls the operator. A keyword says what an argument means."""
    sides: dict[str, Mapping[str, Argument | Attribute]]
    sides = {"Input": operator.inputs, "Attribute": operator.attributes, "Output": operator.outputs}
    if unknown := meanings.keys() - {*operator.inputs, *operator.attributes, *operator.outputs}:
        raise TypeError(f"{operator.name} has no argument {', '.join(sorted(unknown))}")
    rows = [
        ["" if at else side, code(name), *_type_and_shape(declared), " ".join(_notes(declared, meanings.get(name)))]
        for side, members in sides.items()
        for at, (name, declared) in enumerate(members.items())
    ]
    columns = 5 if any(row[-1] for row in rows) else 4
    header = ["", "Name", "Type", "Shape", "Meaning"]
    return paragraphs(table(header[:columns], (row[:columns] for row in rows)), f"In Python: {code(_call(operator))}")


def _type_and_shape(declared: Argument | Attribute) -> tuple[str, str]:
    if isinstance(declared, Attribute):
        shape = f"[{declared.length}]" if declared.length else "a list" if declared.kind == "integers" else ""
        return "enum" if declared.choices else ATTRIBUTE_TYPES.get(declared.kind, declared.kind), shape
    type = str(getattr(declared.type, "__name__", declared.type) or "any")
    ranks = f"rank ≥ {declared.min_rank}" if declared.min_rank else "any rank"
    shapes = {
        "tensor": f"[{', '.join(declared.dims)}]" if declared.dims else ranks,
        "scalar": "[1]",
        "shape": f"[{declared.length}]" if declared.length else "a list",
        "list": f"tensors of {ranks}",
    }
    return code(type) if type.endswith("_t") else type, shapes[declared.kind]


def _notes(declared: Argument | Attribute, meaning: str | None) -> Iterator[str]:
    if meaning:
        yield meaning
    if isinstance(declared, Attribute):
        choices = [code(name) + (f" (needs {needs})" if needs else "") for name, needs in declared.choices.items()]
        if choices:
            yield f"{', '.join(choices[:-1])} or {choices[-1]}."
        if declared.binds:
            yield f"Gives {code(declared.binds)}."
        return
    if callable(declared.type):
        yield f"{code(declared.type.__name__)} is {declared.type.__doc__}"
    if declared.constant:
        yield "*Compile-time constant.*"


def _call(operator: Operator) -> str:
    def parameter(name: str, declared: Argument | Attribute) -> str:
        return name if declared.default is REQUIRED else f"{name}={declared.default!r}"

    inputs = [parameter(*each) for each in operator.inputs.items()]
    keywords = [*(parameter(*each) for each in operator.attributes.items()), *operator.stated]
    keywords += ["variables"] if operator.has(Trait.HAS_STATE) else []
    return f"ops.{operator.owner}({', '.join([*inputs, *(['*'] if inputs and keywords else []), *keywords])})"


def types(operator: Operator) -> Markdown:
    """The supported combinations of types, each with the profile or extension that provides it."""
    variables = list(operator.rows[0].types)
    tied = list(dict.fromkeys(name for row in operator.rows for name in row.attributes))
    rows = (
        [*row.types.values(), *(row.attributes.get(name, "any") for name in tied), row.needs_text]
        for row in operator.rows
    )
    return table([*map(code, variables + tied), "Profile or extension"], rows)


def specification(operator: Operator) -> Markdown:
    """The section of the specification that an operator implements."""
    return Markdown(f"This page implements section **{operator.section}** of TOSA 1.0.2, which is the normative text.")
