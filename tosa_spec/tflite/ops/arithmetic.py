"""Elementwise arithmetic on two tensors."""

from collections.abc import Callable
from functools import partial
from itertools import zip_longest

from tosa_spec.graph.builder import Handle
from tosa_spec.pseudocode import Shape, error_if
from tosa_spec.tflite.declaration import constraint, lowering
from tosa_spec.tflite.emitter import Emitter, Value
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.ops.checks import check_activation
from tosa_spec.tflite.quantization import activate, centred, fixed_point, requantize

BROADCAST = constraint("broadcast", "Counted from the last, each pair of sizes is equal or includes a 1.")


def broadcast_shape(input1: Tensor, input2: Tensor) -> Shape:
    pairs = list(zip_longest(input1.shape[::-1], input2.shape[::-1], fillvalue=1))[::-1]
    error_if(
        any(min(pair) not in (1, max(pair)) for pair in pairs), BROADCAST, input1=input1.shape, input2=input2.shape
    )
    return tuple(map(max, pairs))


binary = partial(
    lowering,
    inputs=("input1", "input2"),
    types=("int8 int8 int8", "float32 float32 float32"),
    shape=broadcast_shape,
    checks=(check_activation,),
)


def on_one_scale(b: Emitter, combine: Callable[..., Handle], input1: Tensor, input2: Tensor, output: Tensor) -> Handle:
    """Add or subtract on a grid 2**19 times as fine as the coarser input's."""
    if output.is_float:
        return combine(input1, input2)
    coarser = max(input1.scale, input2.scale)

    def refined(input: Tensor) -> Handle:
        if input.scale == coarser:
            return centred(b, input, left_shift=19)
        multiplier, shift = fixed_point(input.scale / (2 * coarser))
        x: Handle = b.rescale(centred(b, input, 20), multiplier, shift, rounding_mode="DOUBLE_ROUND", out_t="int32")
        return x

    result = combine(refined(input1), refined(input2))
    return requantize(b, result, *fixed_point(coarser / 2**19 / output.scale), output)


@binary(options="AddOptions")
def add(b: Emitter, input1: Tensor, input2: Tensor, output: Tensor, *, fused_activation_function: str) -> Value:
    """ADD, in int32 for int8."""
    return activate(b, on_one_scale(b, b.add, input1, input2, output), fused_activation_function, output)


@binary(options="SubOptions")
def sub(b: Emitter, input1: Tensor, input2: Tensor, output: Tensor, *, fused_activation_function: str) -> Value:
    """SUB, in int32 for int8."""
    return activate(b, on_one_scale(b, b.sub, input1, input2, output), fused_activation_function, output)


@binary(options="MulOptions")
def mul(b: Emitter, input1: Tensor, input2: Tensor, output: Tensor, *, fused_activation_function: str) -> Value:
    """MUL, in int32 for int8."""
    if output.is_float:
        product = b.mul(input1, input2)
    else:
        factor = input1.scale * input2.scale / output.scale
        product = requantize(b, b.mul(centred(b, input1), centred(b, input2)), *fixed_point(factor), output)
    return activate(b, product, fused_activation_function, output)
