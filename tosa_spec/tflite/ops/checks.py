"""The constraints that several operators share."""

from collections.abc import Sequence

from tosa_spec.pseudocode import error_if, stop_on_error
from tosa_spec.tflite.declaration import constraint
from tosa_spec.tflite.model import Tensor
from tosa_spec.tflite.quantization import ACTIVATIONS

ACTIVATION = constraint("activation", "The fused activation is NONE, RELU, RELU6 or RELU_N1_TO_1.")
AXIS_RANGE = constraint("axis-range", "An axis lies in [-rank, rank).")
ONE_AXIS = constraint("one-axis", "The axis operand holds one number.")
RANK_ZERO = constraint("rank-0", "The input has at least one dimension.")
QUANTIZATION_DIFFERS = constraint("quantization-differs", "Inputs and outputs have one scale and one zero point.")
TOO_MANY_TO_AVERAGE = constraint("count", "An int8 average is of fewer than 2**22 elements.")
BIAS_LENGTH = constraint("bias-length", "A bias has one element for each output channel.")
CHANNEL_AXIS = constraint("channel-axis", "Per-channel scales lie along the weights' output channels.")

FLOAT_OR_INT8 = ("int8 int8", "float32 float32")
WEIGHTED = ("int8 int8 int32 int8", "float32 float32 float32 float32", "float32 int8 float32 float32")


def check_activation(fused_activation_function: str) -> None:
    error_if(fused_activation_function not in ACTIVATIONS, ACTIVATION, activation=fused_activation_function)


def check_has_dimensions(input: Tensor) -> None:
    error_if(input.rank == 0, RANK_ZERO)
    stop_on_error()


def check_same_quantization(tensors: Sequence[Tensor]) -> None:
    found = [(x.scales[0], x.zero_point) if x.scales.size else None for x in tensors if x.is_8_bit]
    error_if(len(set(found)) > 1, QUANTIZATION_DIFFERS, scales_and_zero_points=found)


def check_quantization_kept(input: Tensor, output: Tensor) -> None:
    check_same_quantization([input, output])


def check_count(input: Tensor, count: int) -> None:
    # Up to here a sum fits int32, and TOSA's reciprocal gives the quotient that a division would.
    error_if(not input.is_float and count >= 2**22, TOO_MANY_TO_AVERAGE, count=count)


def check_channels(weights: Tensor, bias: Tensor | None, axis: int) -> None:
    """`axis` is that of the weights' output channels."""
    channels = weights.shape[axis]
    error_if(bias and bias.size != channels, BIAS_LENGTH, bias=bias and bias.shape, channels=channels)
    per_channel = not weights.is_float and weights.scales.size > 1
    error_if(per_channel and weights.channel_axis != axis, CHANNEL_AXIS, dimension=weights.channel_axis, expected=axis)


def counted_from_start(axis: int, input: Tensor) -> int:
    error_if(not -input.rank <= axis < input.rank, AXIS_RANGE, axis=axis, rank=input.rank)
    stop_on_error()
    return axis % input.rank


def the_axis(axis: Tensor, input: Tensor) -> int:
    error_if(axis.size != 1, ONE_AXIS, axis=axis.integers)
    stop_on_error()
    return counted_from_start(axis.integers[0], input)
