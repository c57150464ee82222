"""One operator on some inputs, and results placed at the edges of what it allows."""

import numpy as np

import tosa_spec as tosa
from tosa_spec import accuracy
from tosa_spec.numerics import TYPES, convert, type_of

FLOATS = ("fp16", "bf16", "fp32")
X = np.random.default_rng(0).uniform(-3, 3, (40, 50)).astype(np.float32)


def graph_of(function, type="fp32", shape=X.shape):
    builder = tosa.Builder()
    return builder.build(function(builder, builder.input("x", type, shape)))


def judged(graph, x, result):
    return next(iter(tosa.verify(graph, [x], [result]).judgements.values()))


def array(values, type="fp32"):
    return convert(np.array(values, np.float64), TYPES[type])


def stepped(values, steps):
    """The values so many places up or down among those of their type."""
    if values.dtype.kind in "iu":
        return values + values.dtype.type(1) * steps
    sign = 1 << (8 * values.itemsize - 1)
    bits = values.view(f"u{values.itemsize}").astype(np.int64)
    place = np.where(bits & sign, sign - bits, bits) + steps
    return np.where(place < 0, sign - place, place).astype(f"u{values.itemsize}").view(values.dtype)


class Trial:
    """Each array given by position is an input of the graph."""

    def __init__(self, op, *operands, **attributes):
        builder, self.inputs = tosa.Builder(), {}
        operands = list(operands)
        for at, operand in enumerate(operands):
            if isinstance(operand, np.ndarray):
                self.inputs[f"x{at}"] = operand
                operands[at] = builder.input(f"x{at}", type_of(operand.dtype), operand.shape)
        made = getattr(builder, op)(*operands, **attributes)
        self.graph = builder.build(*(made if isinstance(made, tuple) else [made]))
        seen = []
        assert self.graph.run(self.inputs, observer=seen.append).verdict == "valid"
        self.call, self.operands, self.ours = seen[-1].call, seen[-1].inputs, seen[-1].outputs

    def allowed(self, index=0):
        return accuracy.allowed(self.call, self.operands)[index]

    def judge(self, values, index=0):
        name = self.graph.main.outputs[index]
        return tosa.verify(self.graph, self.inputs, {name: values}).judgements[name]

    def accepts(self, values):
        return self.judge(
            values if hasattr(values, "dtype") else array(values, self.call.outputs[0].type.name)
        ).complies

    def edge(self, side, index=0):
        """The last values inside the interval, on the side -1 or +1."""
        allowed, type = self.allowed(index), self.call.outputs[index].type
        end = allowed.high if side > 0 else allowed.low
        nearest = convert(end if type.is_float else end.astype(np.int64), type)
        if not type.is_float:
            return nearest
        return np.where((nearest.astype(np.float64) - end) * side > 0, stepped(nearest, -side), nearest)

    def with_one(self, values, position, index=0):
        """Our own result, but for one element that is taken from `values`."""
        result = self.ours[index].copy()
        result.flat[position] = values.flat[position]
        return result


def of_data_set(S, op, *operands, **attributes):
    """A trial with the types and shapes of these operands, and the values of Appendix A."""
    return Trial(op, *accuracy.data_set(Trial(op, *operands, **attributes).call, S).values(), **attributes)
