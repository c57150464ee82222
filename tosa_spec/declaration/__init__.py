"""How an operator is declared, checked and called."""

from tosa_spec.declaration.arguments import (
    ACC_TYPE,
    AXIS,
    ELEMENT,
    FLAG,
    GRAPH,
    LOCAL_BOUND,
    NAN_MODE,
    TEXT,
    Argument,
    Attribute,
    Row,
    choice,
    integers,
    rows,
    scalar,
    shape_operand,
    tensor,
    tensor_list,
)
from tosa_spec.declaration.checked_call import CheckedCall, Operand
from tosa_spec.declaration.declaration import Trait
from tosa_spec.declaration.direct_calls import Operator, operator
from tosa_spec.declaration.table_rules import MAX_RANK, SHAPE_LENGTH

__all__ = [
    "ACC_TYPE", "AXIS", "ELEMENT", "FLAG", "GRAPH", "LOCAL_BOUND", "MAX_RANK", "NAN_MODE", "SHAPE_LENGTH", "TEXT",
    "Argument", "Attribute", "CheckedCall", "Operand", "Operator", "Row", "Trait", "choice", "integers", "operator",
    "rows", "scalar", "shape_operand", "tensor", "tensor_list",
]  # fmt: skip
