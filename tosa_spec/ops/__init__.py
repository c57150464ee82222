"""The 75 operators of TOSA 1.0.2."""

from tosa_spec.ops.activation import clamp, erf, sigmoid, tanh
from tosa_spec.ops.binary_arithmetic import add, intdiv, maximum, minimum, mul, pow, sub, table
from tosa_spec.ops.binary_bits import (
    arithmetic_right_shift,
    bitwise_and,
    bitwise_or,
    bitwise_xor,
    logical_and,
    logical_left_shift,
    logical_or,
    logical_right_shift,
    logical_xor,
)
from tosa_spec.ops.comparison import equal, greater, greater_equal, select
from tosa_spec.ops.control_flow import cond_if, while_loop
from tosa_spec.ops.convolution import conv2d, conv3d, depthwise_conv2d, transpose_conv2d
from tosa_spec.ops.custom_operators import custom
from tosa_spec.ops.data_layout import concat, pad, reshape, reverse, slice, tile, transpose
from tosa_spec.ops.data_nodes import const, const_shape, identity
from tosa_spec.ops.image import resize
from tosa_spec.ops.pooling import avg_pool2d, max_pool2d
from tosa_spec.ops.reduction import reduce_all, reduce_any, reduce_max, reduce_min, reduce_product, reduce_sum
from tosa_spec.ops.rescaling import rescale
from tosa_spec.ops.scatter_gather import gather, scatter
from tosa_spec.ops.state import variable, variable_read, variable_write
from tosa_spec.ops.tensor_operators import argmax, fft2d, matmul, rfft2d
from tosa_spec.ops.type_conversion import cast
from tosa_spec.ops.unary import (
    abs,
    bitwise_not,
    ceil,
    clz,
    cos,
    exp,
    floor,
    log,
    logical_not,
    negate,
    reciprocal,
    rsqrt,
    sin,
)
from tosa_spec.pseudocode import Operator

# The groups of the specification, from its section 2.3 on. Their order, and the order within them, numbers the opcodes.
GROUPS: dict[str, tuple[Operator, ...]] = {
    "tensor": (
        argmax, avg_pool2d, conv2d, conv3d, depthwise_conv2d, fft2d, matmul, max_pool2d, rfft2d, transpose_conv2d,
    ),
    "activation": (clamp, erf, sigmoid, tanh),
    "elementwise_binary": (
        add, arithmetic_right_shift, bitwise_and, bitwise_or, bitwise_xor, intdiv, logical_and, logical_left_shift,
        logical_right_shift, logical_or, logical_xor, maximum, minimum, mul, pow, sub, table,
    ),
    "elementwise_unary": (
        abs, bitwise_not, ceil, clz, cos, exp, floor, log, logical_not, negate, reciprocal, rsqrt, sin,
    ),
    "elementwise_ternary": (select,),
    "comparison": (equal, greater, greater_equal),
    "reduction": (reduce_all, reduce_any, reduce_max, reduce_min, reduce_product, reduce_sum),
    "data_layout": (concat, pad, reshape, reverse, slice, tile, transpose),
    "scatter_gather": (gather, scatter),
    "image": (resize,),
    "type_conversion": (cast, rescale),
    "data_node": (const, identity),
    "custom": (custom,),
    "control_flow": (cond_if, while_loop),
    "variable": (variable, variable_write, variable_read),
    "shape": (const_shape,),
}  # fmt: skip

OPERATORS = {operator.name: operator for group in GROUPS.values() for operator in group}

__all__ = [
    "GROUPS", "OPERATORS", "abs", "add", "argmax", "arithmetic_right_shift", "avg_pool2d", "bitwise_and", "bitwise_not",
    "bitwise_or", "bitwise_xor", "cast", "ceil", "clamp", "clz", "concat", "cond_if", "const", "const_shape", "conv2d",
    "conv3d", "cos", "custom", "depthwise_conv2d", "equal", "erf", "exp", "fft2d", "floor", "gather", "greater",
    "greater_equal", "identity", "intdiv", "log", "logical_and", "logical_left_shift", "logical_not", "logical_or",
    "logical_right_shift", "logical_xor", "matmul", "max_pool2d", "maximum", "minimum", "mul", "negate", "pad", "pow",
    "reciprocal", "reduce_all", "reduce_any", "reduce_max", "reduce_min", "reduce_product", "reduce_sum", "rescale",
    "reshape", "resize", "reverse", "rfft2d", "rsqrt", "scatter", "select", "sigmoid", "sin", "slice", "sub", "table",
    "tanh", "tile", "transpose", "transpose_conv2d", "variable", "variable_read", "variable_write", "while_loop",
]  # fmt: skip
