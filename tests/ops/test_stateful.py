"""The operators that are more than a function of their inputs, against the same thing done in plain Python."""

import math

import numpy as np
import pytest

from tests.ops.oracle.cases import Draw
from tests.ops.oracle.formats import DTYPES
from tosa_spec import Builder, Variables, Violation, ops, register_custom

TESTED = ("COND_IF", "WHILE_LOOP", "CUSTOM", "VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE")


def on_two_scalars(body):
    b = Builder()
    return b.build(*body(b, b.input("x", "int32", []), b.input("y", "int32", [])))


@pytest.mark.parametrize("condition", [False, True, [[False]], [[True]]])
def test_cond_if_runs_the_chosen_branch(condition):
    then_graph = on_two_scalars(lambda b, x, y: [b.add(x, y), y])
    else_graph = on_two_scalars(lambda b, x, y: [b.sub(x, y), x])
    outputs = ops.cond_if(condition, [7, 3], then_graph=then_graph, else_graph=else_graph)
    assert [int(output) for output in outputs] == ([10, 3] if np.all(condition) else [4, 7])


@pytest.mark.parametrize(("x", "y"), [(5, 0), (12, 18), (832040, 514229)])
def test_while_loop_runs_euclids_algorithm(x, y):
    cond_graph = on_two_scalars(lambda b, x, y: [b.greater(y, 0)])
    body_graph = on_two_scalars(lambda b, x, y: [y, b.sub(x, b.mul(b.intdiv(x, y), y))])
    outputs = ops.while_loop([x, y], cond_graph=cond_graph, body_graph=body_graph)
    assert [int(output) for output in outputs] == [math.gcd(x, y), 0]


def test_custom_calls_the_registered_function():
    register_custom("example.org", "repeat")(lambda inputs, attrs: [np.repeat(inputs[0], int(attrs)), inputs[0].sum()])
    call = {"domain_name": "example.org", "operator_name": "repeat", "implementation_attrs": b"2"}
    repeated, total = ops.custom([np.int8([1, 2])], **call, outputs=[("int8", [4]), ("int32", [])])
    assert (repeated.values.tolist(), repeated.dtype, int(total), total.dtype) == ([1, 1, 2, 2], "int8", 3, "int32")
    for outputs in ([("int8", [4])], [("int8", [3]), ("int32", [])]):
        with pytest.raises(Violation, match=r"custom\.wrong-outputs"):
            ops.custom([np.int8([1, 2])], **call, outputs=outputs)


@pytest.mark.parametrize("type", [row.types["in_t"].name for row in ops.variable.rows])
def test_variables_behave_as_a_dictionary(type):
    draw, variables = Draw(type, wild=True), Variables()
    model = {"a": draw.tensor(type, (2, 3)), "b": None}
    for name, value in model.items():
        ops.variable(name=name, var_shape=[2, 3], type=type, initial_value=value, variables=variables)
    for name in ["b", "a", *draw.choices("ab", k=12)]:
        read = {"name": name, "outputs": [(type, [2, 3])], "variables": variables}
        if model[name] is None:
            with pytest.raises(Violation, match=r"variable_read\.never-written"):
                ops.variable_read(**read)
        else:
            found = ops.variable_read(**read).values
            assert (found.dtype, found.tobytes()) == (DTYPES[type], model[name].tobytes())
        if draw.flag():
            model[name] = draw.tensor(type, (2, 3))
            ops.variable_write(model[name], name=name, variables=variables)
