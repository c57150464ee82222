"""Whatever the inputs, the operators' own results meet their own requirements."""

import numpy as np
import pytest

from tests.accuracy.trials import Trial, array
from tosa_spec import accuracy, ops
from tosa_spec.numerics import TYPES

IMAGE = (2, 4, 4, 2)
SHAPES = {
    "avg_pool2d": ([IMAGE], {"kernel": [2, 3], "pad": [1, 0, 1, 1]}),
    "conv2d": ([IMAGE, (3, 2, 2, 2), (3,)], {"pad": [1, 1, 0, 1]}),
    "conv3d": ([(1, *IMAGE), (3, 1, 2, 2, 2), (1,)], {"local_bound": True}),
    "depthwise_conv2d": ([IMAGE, (2, 2, 2, 3), (6,)], {"pad": [1, 1, 0, 1], "local_bound": True}),
    "transpose_conv2d": ([IMAGE, (3, 2, 2, 2), (3,)], {"stride": [3, 2], "local_bound": True}),
    "matmul": ([(2, 8, 3), (2, 3, 8)], {}),
    "fft2d": ([(16, 2, 4)] * 2, {"local_bound": True}),
    "rfft2d": ([(16, 2, 4)], {}),
    "reduce_sum": ([(64, 3)], {"axis": 1}),
    "reduce_product": ([(64, 3)], {"axis": 1}),
    "resize": ([IMAGE], {"scale": [2, 1, 3, 1], "mode": "BILINEAR"}),
}
ROWS = [
    pytest.param(operator, row.types, id="-".join([operator.owner, *map(str, row.types.values())]))
    for operator in ops.OPERATORS.values()
    for row in operator.rows
    if operator.accuracy and operator is not ops.rescale and operator.accuracy.applies(row.types, {})
]


def patterns(type, count, random):
    """Every bit pattern if there is room, with special values for a type that has more."""
    bits = np.dtype(f"u{type.dtype.itemsize}")
    if count >= 2**type.bits:
        return random.permutation(np.resize(np.arange(2**type.bits), count).astype(bits)).view(type.dtype)
    values = random.integers(2**type.bits, size=count, dtype=bits).view(type.dtype)
    if type.is_float:
        special = [0, np.inf, np.nan, type.normal_max, type.normal_min, type.normal_min / 4, 1]
        chosen = random.random(count) < 0.1
        values[chosen] = array(random.choice([*special, *np.negative(special)], chosen.sum()), type.name)
    return values


@pytest.mark.filterwarnings("ignore:invalid value")
@pytest.mark.parametrize(("operator", "types"), ROWS)
def test_on_any_bit_patterns(operator, types):
    tensors = [argument for argument in operator.inputs.values() if argument.kind == "tensor"]
    shapes, attributes = SHAPES.get(operator.owner, ([(2**16,)] * len(tensors), {}))
    stated = {"out_t": types["out_t"]} if operator in (ops.cast, ops.matmul) else {}
    stated |= {"acc_type": types["acc_t"]} if "acc_type" in operator.attributes else {}
    for seed in range(12 if operator.owner in SHAPES else 1):
        random = np.random.default_rng(seed)
        inputs = [
            patterns(types[argument.type], np.prod(shape), random).reshape(shape)
            for argument, shape in zip(tensors, shapes, strict=True)
        ]
        if seed % 2 or operator is ops.pow:
            inputs = [np.where(np.isfinite(x), x, x.dtype.type(1)) for x in inputs]
        if operator is ops.pow:
            inputs[0] = np.where(inputs[0] == 0, inputs[0].dtype.type(2), abs(inputs[0]))
        trial = Trial(operator.owner, *inputs, **attributes, **stated)
        assert {(x.complies, x.note) for x in accuracy.judge(trial.call, trial.operands, trial.ours)} == {(True, None)}


@pytest.mark.parametrize("type", sorted(TYPES.keys() - {"shape", "int4", "int48"}))
def test_a_tensor_of_rank_0(type):
    trial = Trial("identity", np.ones((), TYPES[type].dtype))
    assert accuracy.judge(trial.call, trial.operands, trial.ours)[0].complies
    assert trial.judge(np.zeros((), TYPES[type].dtype)).worst.element == {}
