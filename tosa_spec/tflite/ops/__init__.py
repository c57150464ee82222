"""The TFLite operators that are lowered, each with its own constraints."""

from tosa_spec.tflite.declaration import Lowering
from tosa_spec.tflite.ops import (
    activation,
    arithmetic,
    conversion,
    convolution,
    data_layout,
    fully_connected,
    pooling,
    reduction,
    softmax,
)

LOWERINGS = {
    each.name: each
    for module in (
        convolution,
        fully_connected,
        pooling,
        arithmetic,
        reduction,
        softmax,
        activation,
        data_layout,
        conversion,
    )
    for each in vars(module).values()
    if isinstance(each, Lowering)
}
