"""Small graphs for the tests of check, trace, diff and explain."""

import numpy as np

import tosa_spec as tosa


def quantized(rounding=("SINGLE_ROUND",) * 3, names=("conv", "scaled", "relu")):
    """Three layers of CONV2D, RESCALE and CLAMP, with a skip around the last two."""
    random, b = np.random.default_rng(0), tosa.Builder()
    x, outputs = b.input("x", "int8", (1, 12, 12, 8)), []
    for layer, mode in enumerate(rounding):
        conv, scaled, relu = (f"{name}{layer}" for name in names)
        weight = random.integers(-3, 4, (8, 3, 3, 8), np.int8)
        acc = b.conv2d(x, weight, np.arange(8, dtype=np.int32), input_zp=-3, pad=(1, 1, 1, 1), name=conv)
        x = b.rescale(acc, [1431655765], [35], rounding_mode=mode, out_t="int8", name=scaled)
        x = b.clamp(x, min_val=-100, max_val=127, name=relu)
        outputs.append(x)
    return b.build(b.add(*(b.cast(outputs[at], out_t="int32") for at in (0, -1)), name="y"))


def floating():
    random, b = np.random.default_rng(0), tosa.Builder()
    x = b.input("x", "fp32", (1, 4, 16))
    for layer in range(2):
        x = b.matmul(x, random.uniform(-1, 1, (1, 16, 16)).astype(np.float32), name=f"product{layer}")
        x = b.tanh(x, name=f"tanh{layer}")
    return b.build(x)


def counter():
    """Doubles `x` as often as `n` says, and adds it to a variable."""
    cond, body, b = tosa.Builder(), tosa.Builder(), tosa.Builder()
    (n, _), (m, x), state = [[each.input("n", "int32", ()), each.input("x", "fp32", (2,))] for each in (cond, body, b)]
    graphs = {"cond_graph": cond.build(cond.greater(n, 0, name="more"))}
    graphs["body_graph"] = body.build(body.sub(m, 1, name="less"), body.add(x, x, name="twice"))
    b.variable(name="sum", var_shape=(2,), type="fp32", initial_value=np.array([10, 20], np.float32))
    _, doubled = b.while_loop(state, **graphs, name="loop")
    b.variable_write(b.add(b.variable_read(name="sum"), doubled, name="new"), name="sum")
    return b.build(b.variable_read(name="sum"))


def one(operator, *inputs, **keywords):
    """A graph of one node, named y, whose arguments are all constants."""
    b = tosa.Builder()
    return b.build(getattr(b, operator)(*inputs, **keywords, name="y"))
