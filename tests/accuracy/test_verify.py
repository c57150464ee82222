"""`verify` on whole graphs, from Python and from the command line."""

import json
import tracemalloc

import numpy as np
import pytest

import tosa_spec as tosa
from tests.accuracy.trials import Trial, X, array, graph_of, judged, stepped
from tosa_spec import accuracy
from tosa_spec.cli import main
from tosa_spec.serialization.folder import write_folder


def test_the_worst_element_is_named_even_in_a_later_block():
    x = np.ones((1, 200, 100, 2), np.float32)
    trial = Trial("max_pool2d", x, kernel=[1, 1])
    result = x.copy()
    result[0, 0, 0, 0], result[0, 170, 3, 1] = 1 + 2**-23, 1 + 2**-20
    judgement = trial.judge(result)
    assert (judgement.outside, judgement.size, judgement.proven) == (2, 40000, True)
    assert judgement.worst == accuracy.Worst({"N": 0, "OH": 170, "OW": 3, "C": 1}, 1 + 2**-20, 1, 1, 1, 8)


@pytest.mark.parametrize(
    ("op", "x", "result", "text"),
    [
        (
            "reciprocal",
            2,
            0.5 + 2**-9,
            "found 0.501953125, allowed 0.4995117188 to 0.5004882812 around 0.5 (error 4 ulp)",
        ),
        ("negate", 0, 0, "found 0, it must have the sign of -0.0"),
        ("log", -1, 0, "found 0, expected nan"),
        ("exp", 15, 65504, "found 65504, expected inf"),
    ],
)
def test_messages(op, x, result, text):
    judgement = Trial(op, array([x], "fp16")).judge(array([result], "fp16"))
    assert f"the worst at [D0=0] {text}" in str(judgement)
    json.dumps(judgement.as_json(), allow_nan=False)


def test_outputs_that_cannot_be_judged():
    graph = graph_of(lambda b, x: b.abs(x, name="y"))
    assert "expected shape [40, 50], found [50, 40]" in str(tosa.verify(graph, [X], [abs(X).T]))
    for outputs, message in [([], "expected 1 outputs"), ({"z": X}, "unknown output 'z'"), (X, "bare array")]:
        with pytest.raises(tosa.Refusal, match=message):
            tosa.verify(graph, [X], outputs)
    with pytest.raises(tosa.Refusal, match="fp32 cannot hold"):
        tosa.verify(graph, [X], [X / np.float64(3)])


def test_verdicts():
    graph = graph_of(lambda b, x: b.add(x, x), "int32", [1])
    assert tosa.verify(graph, [[2**30]], [[7]]).conclusion.startswith("complies: the result is unpredictable")
    assert not tosa.verify(graph, [[1, 2]], [[2]])


def test_an_integer_graph_is_exact():
    graph = graph_of(lambda b, x: b.abs(b.add(x, x)), "int32", [1])
    assert judged(graph, [-2], [4]).complies
    assert str(judged(graph, [-2], [5])).endswith("found 5, expected 4 (error 1 ulp)")
    assert judged(graph, [-2], [5]).proven


def test_fused_and_unfused_arithmetic_both_comply():
    graph = graph_of(lambda b, x: b.sub(b.mul(x, x), b.abs(x)))
    wide = X.astype(np.float64)
    assert judged(graph, X, X * X - abs(X)).complies
    assert judged(graph, X, (wide * wide - abs(wide)).astype(np.float32)).complies
    wrong = judged(graph, X, X * X * np.float32(1 + 2**-21) - abs(X))
    assert not wrong.complies and not wrong.proven and "diff" in str(wrong)


def test_a_softmax_from_another_library():
    def softmax(b, x):
        powers = b.exp(b.sub(x, b.reduce_max(x, axis=1)))
        return b.mul(powers, b.reciprocal(b.reduce_sum(powers, axis=1)))

    graph, powers = graph_of(softmax), np.exp(X - X.max(1, keepdims=True))
    assert judged(graph, X, powers / powers.sum(1, keepdims=True)).complies
    assert not judged(graph, X, powers / (powers.sum(1, keepdims=True) + np.float32(0.001))).complies


def test_moving_a_result_neither_widens_nor_narrows_its_interval():
    graph, alone = graph_of(lambda b, x: b.transpose(b.exp(x), perms=[1, 0])), Trial("exp", X)
    for side in (-1, 1):
        assert judged(graph, X, alone.edge(side).T).complies
        assert judged(graph, X, alone.with_one(stepped(alone.edge(side), side), 77).T).outside == 1


def test_earlier_operators_may_flush_and_choose_a_zero():
    graph = graph_of(lambda b, x: b.reciprocal(b.maximum(x, b.negate(x))), "fp16", [1])
    assert [judged(graph, [0], [y]).complies for y in (np.inf, -np.inf, 1)] == [True, True, False]
    graph = graph_of(lambda b, x: b.ceil(b.mul(x, x)), "fp16", [1])
    assert [judged(graph, [2**-8], [y]).complies for y in (1, 0, 2)] == [True, True, False]


def test_an_index_between_two_possible_ones_is_not_possible():
    graph = graph_of(lambda b, x: b.argmax(b.exp(x), axis=0), "fp32", [3])
    assert [judged(graph, [1, 0, 1], index).complies for index in (0, 1, 2)] == [True, False, True]


def test_inexact_round_before_another_operator():
    def halved_and_doubled(b, x):
        half = b.rescale(x, [2**30], [31], out_t="int32", rounding_mode="INEXACT_ROUND")
        return b.add(half, half)

    graph = graph_of(halved_and_doubled, "int32", [1])
    assert [judged(graph, [5], [y]).complies for y in (2, 4, 6, 8)] == [False, True, True, False]


def test_control_flow_is_judged_by_the_operators_that_ran():
    branches = {"then_graph": graph_of(lambda b, x: b.exp(x)), "else_graph": graph_of(lambda b, x: b.identity(x))}
    graph, alone = graph_of(lambda b, x: b.cond_if(True, [x], **branches)[0]), Trial("exp", X)
    assert judged(graph, X, alone.edge(+1)).complies
    assert not judged(graph, X, stepped(alone.edge(+1), 1)).complies


def test_a_loop_that_other_roundings_would_never_end():
    # Any error at all in the sum steps past 3.
    cond = graph_of(lambda b, x: b.logical_not(b.equal(x, [3])), shape=[1])
    body = graph_of(lambda b, x: b.add(x, [1]), shape=[1])
    graph = graph_of(lambda b, x: b.while_loop([x], cond_graph=cond, body_graph=body)[0], shape=[1])
    assert [judged(graph, [0], [y]).complies for y in (3, 4)] == [True, False]


def test_outputs_that_no_operator_computes():
    builder = tosa.Builder()
    x = builder.input("x", "fp16", [1])
    graph = builder.build(x, builder.const(values=np.float16([2**-16]), name="c"))
    verification = tosa.verify(graph, [[1]], {"x": [2], "c": [0]})
    assert [each.complies for each in verification.judgements.values()] == [False, True]


def test_variables_are_left_as_they_were():
    def running_total(b, x):
        b.variable(name="total", var_shape=[1], type="fp32", initial_value=[10])
        total = b.add(b.variable_read(name="total"), b.exp(x))
        b.variable_write(total, name="total")
        return total

    graph = graph_of(running_total, shape=[1])
    graph.run([[0]])
    assert [judged(graph, [0], [y]).complies for y in (11, 13, 12)] == [False, False, True]
    assert graph.variables["total"] == [11]


def test_memory_is_a_few_copies_of_the_tensor():
    x = np.linspace(1, 2, 2**20, dtype=np.float32)
    trial = Trial("log", x)
    result = stepped(trial.ours[0], 1)
    tracemalloc.start()
    try:
        assert trial.accepts(result)
        assert tracemalloc.get_traced_memory()[1] < 5 * x.nbytes
    finally:
        tracemalloc.stop()


def test_the_command(tmp_path, capsys):
    def command(*arguments):
        return main(["verify", *map(str, arguments)]), "".join(capsys.readouterr())

    test, theirs = tmp_path / "test", tmp_path / "theirs"
    write_folder(test, graph_of(lambda b, x: b.exp(x, name="y")), {"x": X})
    theirs.mkdir()
    code, said = command(test, theirs)
    assert code == 3 and "output_0.npy: no such file" in said
    result = np.exp(X)
    np.save(theirs / "output_0.npy", result)
    assert command(test, theirs) == (0, "y: complies\n")
    result[3, 4] *= 1.001
    np.save(theirs / "y.npy", result)
    code, said = command(test / "test.tosa", "-i", test / "input_0.npy", theirs)
    assert code == 1 and "1 of 2,000 elements outside; the worst at [D0=3, D1=4]" in said
    code, said = command(test, f"y={theirs / 'y.npy'}", "--json")
    assert code == 1 and json.loads(said)["outputs"]["y"]["worst"]["element"] == {"D0": 3, "D1": 4}
    code, said = command(test, "z=y.npy")
    assert code == 3 and "unknown output 'z'" in said


@pytest.mark.parametrize(("steps", "code"), [(2, 0), (40, 1)])
def test_expected_results_are_judged_by_the_requirement(tmp_path, steps, code):
    write_folder(
        tmp_path, graph_of(lambda b, x: b.erf(x, name="y")), {"x": X}, {"y": stepped(Trial("erf", X).ours[0], steps)}
    )
    assert main(["test", str(tmp_path)]) == code


def test_no_outputs_at_all_are_refused_and_do_not_comply_by_default():
    builder = tosa.Builder()
    graph = builder.build(builder.abs(builder.input("x", "int32", [1]), name="y"))
    with pytest.raises(tosa.Refusal, match="at least one of the outputs y"):
        tosa.verify(graph, [[1]], {})
