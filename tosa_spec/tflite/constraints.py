"""The constraints on every operator, and the pass that checks a model."""

from collections.abc import Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import replace
from typing import Any

import numpy as np

from tosa_spec.pseudocode import Finding, Rule, Shape, error_if, stop_on_error
from tosa_spec.pseudocode.rules import ChecksStopped, gathered
from tosa_spec.tflite.declaration import Lowering, call
from tosa_spec.tflite.model import TOSA_TYPES, Model, Operation, Tensor
from tosa_spec.tflite.ops import LOWERINGS


def general(name: str, text: str) -> Rule:
    return Rule("ERROR_IF", name, text, "tflite")


GENERAL_RULES = (
    OPERAND_COUNT := general("operand-count", "An operator has the inputs and outputs that it is declared to have."),
    NO_VALUE := general("no-value", "A tensor that is read is a constant, a model's input or an earlier output."),
    TWO_VALUES := general("two-values", "An operator's output is not a constant, a model's input or another output."),
    ENCODED := general("encoded", "A tensor is dense, and any quantization is by scales and zero points."),
    TYPES := general("types", "The operands' types are one of the operator's rows."),
    END_TYPE := general("end-type", "A model's inputs and outputs have types that TOSA can hold."),
    NOT_CONSTANT := general("not-constant", "An operand that gives axes, sizes or offsets is a constant."),
    INDEX_TYPE := general("index-type", "An operand that gives axes, sizes or offsets is int32 or int64."),
    EMPTY := general("size-below-one", "Each size of a tensor is at least 1."),
    TOO_LARGE := general("too-large", "A tensor has at most 6 dimensions, and fewer than 2**29 elements."),
    OUTPUT_SHAPE := general("output-shape", "An output's declared shape is the one that the operator gives."),
    NOT_QUANTIZED := general("not-quantized", "An 8-bit operand of arithmetic has a scale and a zero point."),
    SCALE := general("scale", "A scale is a positive normal float32, though one channel's may be as low as 0."),
    ZERO_POINT := general("zero-point", "A zero point is a value of its tensor's type."),
    PER_CHANNEL := general("per-channel", "Only weights and DEQUANTIZE's input have more than one scale."),
    CHANNEL_COUNT := general("channel-count", "Several scales are one for each index of the quantized dimension."),
    CHANNEL_ZERO_POINT := general("channel-zero-point", "Where there are several scales, the zero points are 0."),
)


def check(model: Model, shapes: Mapping[str, Shape]) -> tuple[dict[str, Tensor], list[Finding]]:
    """The tensors with the shapes that follow from the inputs', and every broken constraint.

    An operator that has no lowering is passed over. After it, or one that is at fault, the declared shapes stand.
    """
    tensors = {**model.tensors, **{name: replace(model.tensors[name], shape=shapes[name]) for name in shapes}}
    valued = {*model.inputs, *(name for name, tensor in tensors.items() if tensor.constant)}
    findings: list[Finding] = []
    for operation in model.operations:
        if lowering := LOWERINGS.get(operation.op):
            with gathering(findings, lowering.owner, next(iter(operation.outputs), None), operation.location):
                check_connections(lowering, operation, valued)
                check_operation(lowering, operation, tensors)
        valued.update(operation.outputs)
    operands = {name for operation in model.operations for name in (*operation.inputs, *operation.outputs)}
    for name in dict.fromkeys((*model.inputs, *model.outputs)):
        with gathering(findings, "tflite", name, None):
            error_if(name not in valued, NO_VALUE, tensor=name)
            if name not in operands or tensors[name].constant:
                check_end(tensors[name])
    return tensors, findings


@contextmanager
def gathering(findings: list[Finding], owner: str, node: str | None, location: str | None) -> Iterator[None]:
    found: list[Finding] = []
    token = gathered.set(found)
    try:
        with suppress(ChecksStopped):
            yield
    finally:
        gathered.reset(token)
    findings += [replace(finding, rule=finding.rule.of(owner), node=node, location=location) for finding in found]


def check_connections(lowering: Lowering, operation: Operation, valued: set[str]) -> None:
    inputs, outputs = operation.inputs, operation.outputs
    most = max(len(inputs), 1) if "inputs" in lowering.inputs else len(lowering.inputs)
    least = most - bool(lowering.optional)
    error_if(
        not least <= len(inputs) <= most or None in inputs[:least], OPERAND_COUNT, inputs=inputs, takes=lowering.inputs
    )
    error_if(not outputs or (len(outputs) > 1 and lowering.output != "outputs"), OPERAND_COUNT, outputs=outputs)
    for name in filter(None, inputs):
        error_if(name not in valued, NO_VALUE, tensor=name)
    error_if(not valued.isdisjoint(outputs) or len(set(outputs)) < len(outputs), TWO_VALUES, outputs=outputs)
    stop_on_error()


def check_operation(lowering: Lowering, operation: Operation, tensors: dict[str, Tensor]) -> None:
    """Check one operation, and put its outputs' shapes into `tensors`."""
    operands = lowering.operands(operation, tensors)
    check_types(lowering, operands)
    for role, operand in operands.items():
        for tensor in listed(operand):
            error_if(tensor.encoded, ENCODED, tensor=tensor.name)
            if role in lowering.constants:
                error_if(not tensor.constant, NOT_CONSTANT, operand=role, tensor=tensor.name)
                error_if(tensor.type not in ("int32", "int64"), INDEX_TYPE, operand=role, type=tensor.type)
            elif role != lowering.output:
                check_size(tensor)
            if tensor.is_8_bit and role not in lowering.constants:
                check_quantization(tensor, needed=lowering.quantized, per_channel=role == lowering.per_channel)
    stop_on_error()

    available = {**operands, **operation.options}
    for function in lowering.checks:
        call(function, available)
    shapes = call(lowering.shape, available)
    stop_on_error()
    for name, shape in zip(operation.outputs, shapes if lowering.output == "outputs" else [shapes], strict=True):
        output = replace(tensors[name], shape=tuple(shape))
        check_size(output)
        error_if(not output.admits(output.shape), OUTPUT_SHAPE, declared=output.signature, computed=output.shape)
        if output.admits(output.shape):
            tensors[name] = output


def listed(operand: Tensor | Sequence[Tensor] | None) -> Sequence[Tensor]:
    return [operand] if isinstance(operand, Tensor) else operand or []


def check_types(lowering: Lowering, operands: Mapping[str, Any]) -> None:
    found = {role: sorted({tensor.type for tensor in listed(operands[role])}) for role in lowering.typed}
    fitting = (
        all(types in ([], [type]) for types, type in zip(found.values(), row.split(), strict=True))
        for row in lowering.types
    )
    shown = {role: "/".join(types) for role, types in found.items() if types}
    error_if(not any(fitting), TYPES, **shown, rows=lowering.types)


def check_size(tensor: Tensor) -> None:
    error_if(min(tensor.shape, default=1) < 1, EMPTY, tensor=tensor.name, shape=tensor.shape)
    # Level 8K allows no more of the int32 that the arithmetic is done in.
    error_if(tensor.rank > 6 or tensor.size >= 2**29, TOO_LARGE, tensor=tensor.name, shape=tensor.shape)


def check_end(tensor: Tensor) -> None:
    error_if(tensor.type not in TOSA_TYPES or tensor.type == "int64", END_TYPE, type=tensor.type)
    error_if(tensor.encoded, ENCODED, tensor=tensor.name)
    check_size(tensor)


def check_quantization(tensor: Tensor, needed: bool, per_channel: bool) -> None:
    name, scales, zero_points, axis = tensor.name, tensor.scales, tensor.zero_points, tensor.channel_axis
    error_if(needed and not (scales.size and zero_points.size), NOT_QUANTIZED, tensor=name)

    float32, (low, high) = np.finfo(np.float32), tensor.limits
    wrong = scales[~((scales >= (0 if scales.size > 1 else float32.smallest_normal)) & (scales <= float32.max))]
    error_if(wrong.size, SCALE, tensor=name, scale=list(wrong))
    wrong = zero_points[(zero_points < low) | (zero_points > high)]
    error_if(wrong.size, ZERO_POINT, tensor=name, type=tensor.type, zero_point=list(wrong))

    several = max(scales.size, zero_points.size) > 1
    error_if(several and not per_channel, PER_CHANNEL, tensor=name, scales=scales.size, zero_points=zero_points.size)
    if several and per_channel:
        fits = 0 <= axis < tensor.rank and tensor.shape[axis] == scales.size
        error_if(not fits, CHANNEL_COUNT, tensor=name, scales=scales.size, shape=tensor.shape, dimension=axis)
        error_if(zero_points.any(), CHANNEL_ZERO_POINT, tensor=name, zero_points=list(zero_points))
