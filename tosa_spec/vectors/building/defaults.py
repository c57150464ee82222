"""What an operator's declaration leaves open, and a legal use must settle."""

from functools import cache
from math import prod
from typing import Any

import numpy as np

from tosa_spec.declaration import Operator, Row
from tosa_spec.graph import Builder, Graph, Handle
from tosa_spec.numerics import BOOL, INT8, INT32, Array, Type
from tosa_spec.pseudocode import Layout, Shape
from tosa_spec.runner.custom_operator import DOMAIN, NAME
from tosa_spec.vectors.building.case import Case, Of
from tosa_spec.vectors.building.domain import offences, tensor_inputs
from tosa_spec.vectors.building.draws import Draw, between, one_of, positive, tuples


def defaults(case: Case) -> dict[str, Any]:
    """The settings that apply unless the case has its own."""
    shape, rank = case.shape, len(case.shape)
    match case.operator.owner:
        case "avg_pool2d" | "max_pool2d":
            return {"kernel": (case.size("KH"), case.size("KW"))}
        case "clamp":
            return {"min_val": -1.5, "max_val": 0.75} if case.type.is_float else {"min_val": -100, "max_val": 77}
        case "arithmetic_right_shift" | "logical_left_shift" | "logical_right_shift":
            return {"input2": Of(between(0, case.type.bits - 1))}
        case "intdiv":
            return {"input2": Of(positive)}
        case "pow" | "log" | "rsqrt":
            return {"input1": Of(positive)}
        case "equal" | "greater_equal":
            return {"input1": Of(one_of(-1, 0, 2)), "input2": Of(one_of(-1, 0, 2))}
        case "reduce_all" | "reduce_any":
            return {"input": Of(one_of(0, 1, *[case.operator.owner == "reduce_all"] * 3))}
        case "table":
            return {"TABLE_SIZE": 256 if case.type is INT8 else 513, "table": Of(_table)}
        case "concat":
            return {"input1": [Of(), Of()]}
        case "pad":
            return {"padding": [(1, 0, 0, 2, 1, 1, 0, 0)[at % 8] for at in range(2 * rank)]}
        case "reshape":
            return {"shape": [prod(shape)]}
        case "slice":
            start = [(size - 1) // 2 for size in shape]
            return {
                "start": start,
                "size": [max(size - first - (size > 3), 1) for size, first in zip(shape, start, strict=True)],
            }
        case "tile":
            return {"multiples": [(2, 1, 3, 1, 1, 1)[axis % 6] for axis in reversed(range(rank))]}
        case "transpose":
            return {"perms": [(axis + 1) % rank for axis in range(rank)]}
        case "gather":
            return {"indices": Of(between(0, case.size("K") - 1))}
        case "scatter":
            return {"indices": Of(lambda draw, _, shape: draw.order((shape[0], case.size("K")))[..., : shape[-1]])}
        case "resize":
            return {"scale": (2, 1, 3, 2), "mode": "BILINEAR", **case.row.attributes}
        case "rescale":
            scale32 = case.settings.get("scale32", case.type.bits <= 32)
            bits = 31 if scale32 else 15
            shift = (
                between(bits, bits + 1)
                if case.type.bits <= case.type_of("output").bits
                else between(bits + 8, bits + 9)
            )
            return {"scale32": scale32, "multiplier": Of(between(2 ** (bits - 1), 2**bits - 1)), "shift": Of(shift)}
        case "const":
            return {"values": Of()}
        case "const_shape":
            return {"values": [3, 2]}
        case "custom":
            return {"input_list": [Of(type=INT32)], "domain_name": DOMAIN, "operator_name": NAME}
        case "cond_if":
            return {"condition": True, "input_list": [Of(type=INT32)], "then_graph": passing, "else_graph": passing}
        case "while_loop":
            return {"input_list": [Of(type=INT32)], "cond_graph": never, "body_graph": passing}
    return dict.fromkeys(tensor_inputs(case), Of(positive)) if _needs_positive(case.operator, case.row) else {}


@cache
def _needs_positive(operator: Operator, row: Row) -> bool:
    """Whether some of the tame values would break a rule."""
    case = Case(operator, row)
    if not operator.is_elementwise or row not in operator.rows:
        return False
    largest = 4 if case.type.is_float else min(case.type.maximum, 2**15 - 1)
    return any(offences(case, *tuples(*[[-largest, 0, largest]] * len(tensor_inputs(case)))))


def _table(draw: Draw, type: Type, shape: Shape) -> Array:
    """Entries of which any two differ by no more than int16 holds."""
    return draw.integers(max(type.minimum, -(2**14)), min(type.maximum, 2**14 - 1), shape)


def taking(layouts: list[Layout]) -> tuple[Builder, list[Handle]]:
    """The start of a sub-graph."""
    builder = Builder()
    return builder, [builder.input(f"argument_{at}", x.type, x.shape) for at, x in enumerate(layouts)]


def passing(layouts: list[Layout]) -> Graph:
    """A sub-graph that gives its inputs back."""
    builder, inputs = taking(layouts)
    return builder.build(*(builder.identity(x, outputs=[(x.type, x.shape)]) for x in inputs))


def never(layouts: list[Layout], type: Type = BOOL, shape: Shape = ()) -> Graph:
    """A loop's condition that is false from the start."""
    builder, _ = taking(layouts)
    return builder.build(builder.const(values=np.zeros(shape, type.dtype)))
