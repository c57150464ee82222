"""Variables: tensors that keep their values from one run of a graph to the next."""

from tosa_spec.declaration import MAX_RANK, TEXT, Attribute, Trait, integers, operator, rows, tensor
from tosa_spec.numerics import Array, Type
from tosa_spec.pseudocode import (
    Layout,
    Level,
    Rule,
    Shape,
    Tensor,
    Variables,
    check_size,
    level_check,
    numbered,
    require,
)

DECLARED_TWICE = Rule("REQUIRE", "declared-twice", "A variable is declared once.")
INITIAL_VALUE = Rule("REQUIRE", "initial-value", "An initial value has the variable's type and shape.")
UNDECLARED = Rule("REQUIRE", "undeclared", "The variable has been declared.")
MISMATCH = Rule("REQUIRE", "mismatch", "The tensor has the variable's type and shape.")
NEVER_WRITTEN = Rule("REQUIRE", "never-written", "The variable has an initial value, or has been written.")

TYPES = """
    int8  PRO-INT+EXT-VARIABLE
    fp16  PRO-FP+EXT-VARIABLE
    fp32  PRO-FP+EXT-VARIABLE
"""


def check_variable(var_shape: Shape, type: Type, initial_value: Array | None, level: Level) -> None:
    declared = Layout(type, var_shape)
    check_size("variable", declared, level)
    if initial_value is not None:
        level_check(initial_value.ndim <= level.MAX_RANK, MAX_RANK, shape=initial_value.shape, MAX_RANK=level.MAX_RANK)
        fits = initial_value.dtype == type.dtype and initial_value.shape == var_shape
        require(fits, INITIAL_VALUE, variable=declared, dtype=initial_value.dtype, shape=initial_value.shape)


def declare(variables: Variables, name: str, layout: Layout) -> None:
    require(name not in variables.declared_here, DECLARED_TWICE, name=name)
    variables.declared_here.add(name)
    variables.declared.setdefault(name, layout)


@operator(
    section="2.17.1",
    attributes={
        "name": TEXT,
        "var_shape": integers(),
        "type": Attribute("type", binds="in_t"),
        "initial_value": Attribute("data", default=None),
    },
    types=rows("in_t needs" + TYPES),
    checks=(check_variable,),
    traits=Trait.DECLARES_STATE,
)
def variable(*, name: str, var_shape: Shape, type: Type, initial_value: Array | None, variables: Variables) -> None:
    """Declare a variable. Its initial value applies only while it has no other."""
    declare(variables, name, Layout(type, var_shape))
    if initial_value is not None:
        variables.values.setdefault(name, initial_value.copy())


def require_match(variables: Variables, name: str, layout: Layout) -> None:
    require(name in variables.declared, UNDECLARED, name=name)
    require(layout == variables.declared[name], MISMATCH, name=name, variable=variables.declared[name], tensor=layout)


@operator(
    section="2.17.2",
    inputs={"input1": tensor("in_t")},
    attributes={"name": TEXT},
    types=rows("in_t needs" + TYPES),
    rank_limited=("input1",),
    traits=Trait.WRITES_STATE,
)
def variable_write(input1: Tensor, *, name: str, in_t: Type, variables: Variables) -> None:
    """Give a variable a new value."""
    require_match(variables, name, Layout(in_t, input1.shape))
    variables.values[name] = input1.data.copy()


@operator(
    section="2.17.3",
    attributes={"name": TEXT},
    outputs={"output1": tensor("out_t")},
    types=rows("out_t needs" + TYPES),
    rank_limited=("output1",),
    stated=("outputs",),
    traits=Trait.READS_STATE,
)
def variable_read(*, name: str, output1: Layout, variables: Variables) -> Tensor:
    """Take a variable's present value."""
    require_match(variables, name, output1)
    require(name in variables.values, NEVER_WRITTEN, name=name)
    return numbered(variables.values[name].copy(), output1.type)
