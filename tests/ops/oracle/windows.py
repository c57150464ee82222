"""Convolutions and pools. Each lists, for one dimension, the (input, tap) pairs that meet at each output."""

import math
from fractions import Fraction
from functools import partial, reduce
from itertools import product

from tests.ops.oracle.cases import Case, Near, any_zero, checked, larger, oracle, running_sum
from tests.ops.oracle.formats import FLOATS, clamped, limits, numbers


class Line:
    """A kernel's way along one dimension."""

    def __init__(self, size, kernel, pad, stride, dilation=1, transposed=False):
        self.size, self.kernel, self.pad, self.stride, self.dilation = size, kernel, pad, stride, dilation
        if transposed:
            self.meetings = [[] for _ in range((size - 1) * stride + kernel + sum(pad))]
            for tap, at in product(range(kernel), range(size)):
                if 0 <= (output := pad[0] + at * stride + tap) < len(self.meetings):
                    self.meetings[output].append((at, tap))
        else:
            starts = range(-pad[0], size + pad[1] - (kernel - 1) * dilation, stride)
            self.meetings = [
                [(start + tap * dilation, tap) for tap in range(kernel) if 0 <= start + tap * dilation < size]
                for start in starts
            ]
            if starts and starts[-1] != starts.stop - 1:
                self.meetings = []  # the last stride falls short of the end


def line(draw, name):
    while True:
        size, kernel, stride = draw.randint(1, 3 if name == "CONV3D" else 5), *draw.sizes(2, draw.choice([2, 3, 5]))
        low, high = (1 - kernel, 2) if name == "TRANSPOSE_CONV2D" else (0, kernel - 1) if "POOL" in name else (0, 2)
        dilation = draw.randint(1, 3) if name in ("CONV2D", "CONV3D", "DEPTHWISE_CONV2D") else 1
        pad = draw.randint(low, high), draw.randint(low, high)
        found = Line(size, kernel, pad, stride, dilation, transposed=name == "TRANSPOSE_CONV2D")
        if 0 < len(found.meetings) <= (3 if name == "CONV3D" else 8):
            return found


def window(lines, position):
    """The (input position, tap position) pairs of one output, row by row."""
    meetings = product(*(line.meetings[at] for line, at in zip(lines, position, strict=True)))
    return [tuple(zip(*meeting, strict=True)) for meeting in meetings]


def geometry(name, lines):
    pad, stride = [amount for line in lines for amount in line.pad], [line.stride for line in lines]
    if name == "TRANSPOSE_CONV2D":
        return {"out_pad": pad, "stride": stride}
    if "POOL" in name:
        return {"pad": pad, "stride": stride, "kernel": [line.kernel for line in lines]}
    return {"pad": pad, "stride": stride, "dilation": [line.dilation for line in lines]}


@oracle("CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D")
def convolution(name, draw, t):
    lines = [line(draw, name) for _ in range(3 if name == "CONV3D" else 2)]
    (N,), (IC, M), kernel = draw.sizes(1, 2), draw.sizes(2), [line.kernel for line in lines]
    depthwise = name == "DEPTHWISE_CONV2D"
    OC = IC * M if depthwise else M
    tensors = [
        draw.tensor(t.in_t, (N, *(line.size for line in lines), IC)),
        draw.tensor(t.weight_t, (*kernel, IC, M) if depthwise else (OC, *kernel, IC)),
        draw.tensor(t.out_t, (draw.choice([1, OC, OC]),)),
    ]
    (x, w, bias), x_zp, w_zp = map(numbers, tensors), draw.zero_point(t.in_t), draw.zero_point(t.weight_t)

    def element(n, *position):
        *place, oc = position
        pairs = [
            (x[n, *at, c], w[*tap, c, oc % M] if depthwise else w[oc, *tap, c])
            for at, tap in window(lines, place)
            for c in ([oc // M] if depthwise else range(IC))
        ]
        terms, last = [(a - x_zp) * (b - w_zp) for a, b in pairs], bias[oc % len(bias)]
        if t.out_t in FLOATS:
            return running_sum([*terms, last], t.out_t)
        return checked(running_sum(terms, t.acc_t) + last, t.out_t, "bias-overflow")

    keywords = geometry(name, lines) | {"acc_type": t.acc_t, "weight_t": t.weight_t}
    return Case([*tensors, x_zp, w_zp], t.out_t, (N, *(len(x.meetings) for x in lines), OC), element, keywords)


def divided(total, count):
    """TOSA divides by multiplying with a 31-bit reciprocal, of (1 + 2**-30) / count rounded down."""
    unit = 2**30
    while unit < count * 2**30:
        unit *= 2
    reciprocal = Fraction((unit + unit // 2**30) // count, unit)
    return math.floor(total * reciprocal + Fraction(1, 2))


@oracle("AVG_POOL2D", "MAX_POOL2D")
def pool(name, draw, t):
    lines, (N, C), type = [line(draw, name), line(draw, name)], draw.sizes(2, 2), t.in_out_t
    input = draw.tensor(type, (N, lines[0].size, lines[1].size, C))
    x, nan_mode, input_zp, output_zp = numbers(input), draw.nan_mode(), draw.zero_point(type), draw.zero_point(type)

    def element(n, oy, ox, c):
        values = [x[n, *at, c] for at, _ in window(lines, (oy, ox))]
        if name == "MAX_POOL2D":
            return any_zero(reduce(partial(larger, nan_mode=nan_mode), values))
        total = running_sum([value - input_zp for value in values], t.acc_t)
        if type in FLOATS:
            return Near(total.value / len(values), total.scale / len(values))
        return clamped(divided(total, len(values)) + output_zp, *limits(type))

    shape = (N, len(lines[0].meetings), len(lines[1].meetings), C)
    if name == "MAX_POOL2D":
        return Case([input], type, shape, element, geometry(name, lines) | {"nan_mode": nan_mode})
    return Case([input, input_zp, output_zp], type, shape, element, geometry(name, lines) | {"acc_type": t.acc_t})
