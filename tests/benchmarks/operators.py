"""A typical call of every operator and type row, on a square image of any size."""

from dataclasses import dataclass

import numpy as np

import tosa_spec as tosa
from tosa_spec.numerics import FP32, INT32, as_type, convert
from tosa_spec.ops import OPERATORS

SMALL, LARGE = (2, 2), (256, 16)  # side and channels: 8 elements, and just over a million


@dataclass
class Call:
    operator: object
    types: dict
    arguments: list
    keywords: dict

    @property
    def label(self):
        shown = [str(type) for name, type in self.types.items() if name not in ("index_t", "resize_t")]
        return " ".join([self.operator.name, *shown, self.keywords.get("mode", "")]).strip()

    def direct(self):
        return self.operator(*self.arguments, **self.keywords, **self.types)

    def graph(self):
        """The call as a graph, whose inputs are the tensors that need not be constants."""
        builder, inputs = tosa.Builder(), []

        def as_input(array, argument):
            type = self.types.get(argument.type) or as_type(array.dtype)
            if type.name in ("int4", "int48") and inputs:
                return array
            inputs.append(array)
            return builder.input(f"input{len(inputs)}", type, array.shape)

        arguments = [
            x if a.constant else [as_input(each, a) for each in x] if a.kind == "list" else as_input(x, a)
            for x, a in zip(self.arguments, self.operator.inputs.values(), strict=False)
        ]
        outputs = builder.apply(self.operator, *arguments, **self.keywords, **self.types)
        return builder.build(*(outputs if isinstance(outputs, tuple | list) else [outputs])), inputs


def numbers(type, shape, low=None, high=None):
    random = np.random.default_rng(int(np.prod(shape)) + (high or 0))
    if type.is_float:
        return convert(random.uniform(-4 if low is None else low, high or 4, shape), type)
    limit = min(type.maximum, 1 << 15)
    return random.integers(-limit if low is None else low, high or limit, shape, endpoint=True).astype(type.dtype)


def step(operator, shape, **keywords):
    """A sub-graph of one operator."""
    builder = tosa.Builder()
    return builder.build(builder.apply(operator, builder.input("x", FP32, shape), **keywords))


def counted_loop(shape):
    cond, body = tosa.Builder(), tosa.Builder()
    count, _ = cond.input("count", INT32, ()), cond.input("x", FP32, shape)
    state = body.sub(body.input("count", INT32, ()), 1), body.abs(body.input("x", FP32, shape))
    return {"cond_graph": cond.build(cond.greater(count, 0)), "body_graph": body.build(*state)}


def arguments_of(operator, row, side, channels):
    """Arguments and attributes that make a valid call, or None for an operator that computes nothing."""
    types, name = row.types, operator.name
    type = types.get("in_t") or types.get("in_out_t") or FP32
    shape = (1, side, side, channels)
    x = numbers(type, shape)
    rows = x.reshape(1, side * side, channels)
    window = {"kernel": (2, 2), "stride": (2, 2)}
    if "CONV" in name:
        weight = {"CONV3D": (channels, 1, 3, 3, channels), "DEPTHWISE_CONV2D": (3, 3, channels, 1)}
        weight = numbers(types["weight_t"], weight.get(name, (channels, 3, 3, channels)))
        attributes = {"CONV3D": {"pad": (0, 0, 1, 1, 1, 1)}, "TRANSPOSE_CONV2D": {"stride": (2, 1)}}
        tensors = [x[None] if name == "CONV3D" else x, weight, numbers(types["out_t"], channels)]
        return tensors, attributes.get(name, {"pad": (1, 1, 1, 1)})
    if name.startswith("REDUCE") or name in ("ARGMAX", "REVERSE"):
        return [x], {"axis": 3}
    match name:
        case "AVG_POOL2D" | "MAX_POOL2D":
            return [x], window
        case "MATMUL":
            return [x.reshape(1, -1, side), numbers(type, (1, side, channels))], {}
        case "FFT2D" | "RFFT2D":
            # Arm's model takes time in the square of an image's size, so these are many small ones.
            return [x.reshape(-1, min(side, 8), min(side, 8))] * len(operator.inputs), {}
        case "CLAMP":
            return [x], {"min_val": 0, "max_val": 3}
        case "ARITHMETIC_RIGHT_SHIFT" | "LOGICAL_LEFT_SHIFT" | "LOGICAL_RIGHT_SHIFT" | "INTDIV":
            return [x, numbers(type, shape, 1, 7)], {"round": True} if "round" in operator.attributes else {}
        case "POW":
            return [numbers(type, shape, 1), x], {}
        case "LOG" | "RSQRT":
            return [numbers(type, shape, 1)], {}
        case "TABLE":
            return [x, numbers(type, 256 if type.bits == 8 else 513, -99, 99)], {}
        case "SELECT":
            return [numbers(as_type("bool"), shape, 0), x, np.flip(x).copy()], {}
        case "CONCAT":
            return [[x[..., : channels // 2].copy()] * 2], {"axis": 3}
        case "PAD":
            return [x, (0, 0, 1, 1, 1, 1, 0, 0)], {}
        case "RESHAPE":
            return [x, rows.shape], {}
        case "SLICE":
            return [x, (0, 1, 1, 0), (1, side - 1, side - 1, channels)], {}
        case "TILE":
            return [x[:, : side // 2].copy(), (1, 1, 2, 1)], {}
        case "TRANSPOSE":
            return [x], {"perms": (0, 3, 1, 2)}
        case "GATHER" | "SCATTER":
            indices = np.random.default_rng(0).permutation(side * side).astype(np.int32)[None]
            return [rows, indices, rows][: len(operator.inputs)], {}
        case "RESIZE":
            half = x[:, : side // 2, : side // 2].copy()
            return [half, (4, 2, 4, 2), (-1, -1), (1, 1)], {"mode": row.attributes.get("mode", "BILINEAR")}
        case "RESCALE":
            multiplier, shift = np.arange(20000, 20000 + channels), np.full(channels, 20)
            return [x, multiplier, shift], {"per_channel": True, "scale32": type.bits < 48}
        case "COND_IF":
            branches = {"then_graph": step(tosa.ops.abs, shape), "else_graph": step(tosa.ops.floor, shape)}
            return [np.array(True), [x]], branches
        case "WHILE_LOOP":
            return [[np.array(3, np.int32), x]], counted_loop(shape)
        case "CONST" | "CONST_SHAPE" | "CUSTOM" | "VARIABLE" | "VARIABLE_WRITE" | "VARIABLE_READ":
            return None
    return [x, np.flip(x).copy()][: sum(not argument.constant for argument in operator.inputs.values())], {}


def calls(size, names=()):
    for operator in [OPERATORS[name.upper()] for name in names] or OPERATORS.values():
        for row in operator.rows:
            if found := arguments_of(operator, row, *size):
                types = dict(row.types)
                yield Call(operator, types, *found)
