from html.parser import HTMLParser

import numpy as np
import pytest

import tosa_spec as tosa
from tests.debugging.networks import counter, floating, one, quantized
from tosa_spec.serialization.folder import Folder

GRAPH = quantized(("SINGLE_ROUND", "DOUBLE_ROUND", "SINGLE_ROUND"))
INPUTS = tosa.random_inputs(GRAPH)
WRONG = tosa.trace(quantized(), INPUTS)  # an implementation that never rounds twice


def some(trace, *names):
    return {name: trace[name].values for name in names}


def named(nodes):
    return [node.name for node in nodes]


def test_only_the_faulty_node_is_blamed():
    assert not np.array_equal(WRONG["y"], GRAPH.run(INPUTS).outputs["y"])
    comparison = tosa.diff(GRAPH, WRONG)
    assert (comparison.outcome, [each.tensor for each in comparison.divergences]) == ("diverges", ["scaled1"])
    assert named(comparison.first.suspects) == ["scaled1"] and "y" in comparison.complying
    explanation = comparison.first.explain()
    assert explanation.value == comparison.first.judgement.worst.reference
    assert tosa.diff(quantized(), WRONG).outcome == "complies"


def test_with_tensors_missing_every_node_between_is_a_suspect():
    comparison = tosa.diff(GRAPH, some(WRONG, "relu0", "relu1", "y"), INPUTS)
    assert comparison.outcome == "diverges" and comparison.complying == ["relu0", "y"]
    assert named(comparison.first.suspects) == ["conv1", "scaled1", "relu1"]


def test_without_the_inputs_the_rest_is_still_judged():
    comparison = tosa.diff(GRAPH, some(WRONG, "conv1", "scaled1"))
    assert comparison.first.tensor == "scaled1" and "input x" in str(comparison.divergences[0])
    assert tosa.diff(quantized(), some(WRONG, "conv1", "scaled1")).outcome == "undecided"


def single_precision(graph, x):
    """An implementation that shares no code with ours, and rounds as it goes."""
    weights = [info.data for info in graph.main.tensors.values() if info.shape == (1, 16, 16)]
    found = {"x": x}
    for layer, weight in enumerate(weights):
        found[f"product{layer}"] = product = sum(x[..., [k]] * weight[:, k] for k in range(16))
        found[f"tanh{layer}"] = x = np.tanh(product)
    return found


def test_floats_are_judged_by_their_operator_and_rounding_is_never_blamed():
    graph = floating()
    theirs = single_precision(graph, tosa.random_inputs(graph)["x"])
    assert not np.array_equal(theirs["tanh1"], graph.run([theirs["x"]]).outputs["tanh1"])
    assert tosa.diff(graph, theirs).outcome == "complies"
    assert tosa.diff(graph, {name: theirs[name] for name in ("x", "tanh1")}).outcome == "complies"
    theirs["tanh1"][0, 1, 2] += np.float32(0.01)
    first = tosa.diff(graph, theirs).first
    assert first.judgement.proven and first.judgement.worst.element == {"D0": 0, "D1": 1, "D2": 2}
    del theirs["product1"]
    assert tosa.diff(graph, theirs).outcome == "undecided"


def test_a_require_that_a_wrong_tensor_breaks_does_not_hide_it():
    b = tosa.Builder()
    size = b.abs(b.input("x", "int32", (1,)))
    graph = b.build(b.intdiv(size, b.add(size, size, name="twice"), name="y"))
    comparison = tosa.diff(graph, {"x": [3], "twice": [0], "y": [0]})
    assert (comparison.outcome, comparison.first.tensor) == ("diverges", "twice")
    assert tosa.diff(graph, {"x": [0], "twice": [1]}).outcome == "undecided"  # the graph itself is unpredictable


def test_a_wrong_shape_is_reported_and_not_read():
    comparison = tosa.diff(quantized(), {**WRONG, "conv0": WRONG["conv0"].values.transpose(0, 3, 1, 2)})
    assert [each.tensor for each in comparison.divergences] == ["conv0"] and "expected shape" in repr(comparison)


def test_loops_and_variables():
    graph = counter()
    theirs = tosa.trace(graph, [2, [1, 2]])
    assert tosa.diff(graph, theirs).outcome == "complies"
    assert tosa.diff(graph, {**theirs, "loop": 1}).first.node.op == "WHILE_LOOP"
    (output,) = graph.main.outputs
    first = tosa.diff(graph, {**theirs, output: [10, 20]}).first
    assert first.judgement.proven and "VARIABLE_WRITE" in [node.op for node in first.suspects]
    assert graph.variables == {}


def test_dynamic_sizes():
    b = tosa.Builder()
    flat = b.reshape(b.negate(b.input("x", "int32", (-1, 2)), name="n"), (-1,), outputs=[("int32", (-1,))], name="flat")
    graph = b.build(b.abs(flat, outputs=[("int32", (-1,))], name="y"))
    theirs = {"x": [[1, 2], [3, 4]], "n": [[-1, -2], [-3, -4]], "flat": [-1, -2, -3, 5], "y": [1, 2, 3, 5]}
    assert [each.tensor for each in tosa.diff(graph, theirs).divergences] == ["flat"]
    del theirs["x"]
    assert tosa.diff(graph, theirs).first.tensor == "flat"


@pytest.mark.parametrize("given", [("conv1", "scaled1"), ("relu1",)])
def test_the_cut_out_test_shows_the_fault_alone(tmp_path, given):
    first = tosa.diff(GRAPH, some(WRONG, *given), INPUTS).first
    first.cut_out(tmp_path)
    folder = Folder.read(tmp_path)
    graph = tosa.load(folder.graph_file)
    assert named(node for node in graph.main.nodes if node.op != "CONST") == named(first.suspects)
    inputs = folder.read_inputs(graph)
    assert tosa.verify(graph, inputs, folder.read_expected(graph))
    assert not tosa.verify(graph, inputs, folder.read_outputs(graph, tmp_path / "theirs"))
    with pytest.raises(tosa.Refusal, match="new or empty"):
        first.cut_out(tmp_path)


@pytest.mark.parametrize("names", [("conv", "scaled", "relu"), ("a", "b", "c"), ("conv", "relu", "scaled")])
def test_two_graphs_whatever_the_second_calls_its_tensors(names):
    assert tosa.diff(quantized(), quantized(names=names), INPUTS).outcome == "complies"
    comparison = tosa.diff(GRAPH, quantized(names=names), INPUTS)
    assert (comparison.outcome, comparison.first.suspects[0].name) == ("diverges", "scaled1")


def test_a_pass_may_change_what_a_name_means():
    def graph(first, second):
        b = tosa.Builder()
        return b.build(b.mul(b.mul(b.input("x", "fp32", (64,)), [first], name="half_way"), [second], name="y"))

    inputs = tosa.random_inputs(graph(3.0, 7.0))
    comparison = tosa.diff(graph(3.0, 7.0), graph(21.0, 1.0), inputs)
    assert comparison.outcome == "complies"
    assert tosa.diff(graph(3.0, 7.0), graph(3.1, 7.0), inputs).first.tensor == "half_way"


def test_a_wrong_layer_diverges_though_the_outputs_are_right():
    def graph(op="add", step=1, name="sum"):
        b = tosa.Builder()
        return b.build(b.minimum(getattr(b, op)(b.input("x", "int32", (2,)), [step], name=name), [0], name="y"))

    for other in (graph(step=2), graph(op="sub", name="renamed")):
        comparison = tosa.diff(graph(), other, [[5, 6]])
        assert (comparison.outcome, comparison.first.tensor) == ("diverges", "sum")


PASSES = {
    "dead code": (lambda b, x, y: (b.mul(x, x), b.exp(b.mul(x, y)))[1], lambda b, x, y: b.exp(b.mul(x, y))),
    "reordered sum": (lambda b, x, y: b.add(b.add(x, x), y), lambda b, x, y: b.add(b.add(x, y), x)),
    "folded constants": (lambda b, x, y: b.add(b.add(x, [0.125]), [0.25]), lambda b, x, y: b.add(x, [0.375])),
    "needless clamp": (
        lambda b, x, y: b.exp(b.clamp(b.clamp(x, min_val=-0.5, max_val=0.5), min_val=0, max_val=0.25)),
        lambda b, x, y: b.exp(b.clamp(x, min_val=0, max_val=0.25)),
    ),
}


@pytest.mark.parametrize("name", PASSES)
def test_a_pass_that_renumbers_its_tensors_complies(name):
    builders = tosa.Builder(), tosa.Builder()
    first, second = (
        b.build(function(b, b.input("x", "fp32", (64,)), b.input("y", "fp32", (64,))))
        for b, function in zip(builders, PASSES[name], strict=True)
    )
    assert tosa.diff(first, second, tosa.random_inputs(first)).outcome == "complies"


def test_a_coarse_operand_that_each_rule_lets_through():
    def graph(narrowed):
        b, random = tosa.Builder(), np.random.default_rng(0)
        weight = random.normal(size=(1, 2048, 8)).astype(np.float32).astype(narrowed).astype(np.float32)
        return b.build(b.abs(b.matmul(b.input("x", "fp32", (1, 8, 2048)), weight, name="product"), name="y"))

    inputs = tosa.random_inputs(graph(np.float32))
    comparison = tosa.diff(graph(np.float32), graph(np.float16), inputs)
    assert (comparison.outcome, comparison.first.tensor) == ("undecided", "product")


def test_variables_that_end_up_different():
    def graph(step, name="total", writes=True):
        b = tosa.Builder()
        x = b.input("x", "fp32", (1,))
        b.variable(name=name, var_shape=[1], type="fp32", initial_value=[0])
        if writes:
            b.variable_write(b.add(x, [step]), name=name)
        return b.build(b.abs(x))

    others = graph(1), graph(1, "renamed"), graph(2), graph(2, "renamed"), graph(1, writes=False)
    outcomes = [tosa.diff(graph(1), other, [[5]]).outcome for other in others]
    assert outcomes == ["complies"] * 2 + ["diverges"] * 3
    (y,) = graph(1).main.outputs
    outcomes = [tosa.diff(graph(1), {y: [5]} | more, [[5]]).outcome for more in ({}, {"total": [6]}, {"total": [7]})]
    assert outcomes == ["complies", "complies", "diverges"]
    assert tosa.diff(graph(1, writes=False), graph(1), [[5]]).outcome == "diverges"
    assert tosa.diff(graph(1), graph(1, "other", writes=False), [[5]]).unseen == ["variable total"]


def test_every_output_must_be_seen(tmp_path):
    comparison = tosa.diff(quantized(), some(WRONG, "relu0"), INPUTS)
    assert (comparison.outcome, comparison.unseen, comparison.complying) == ("undecided", ["y"], ["relu0"])
    b = tosa.Builder()
    x = b.input("x", "int32", (1,))
    graph = b.build(x, b.const(np.int32([7]), name="c"), b.abs(x, name="y"))
    assert tosa.diff(graph, {"x": [1], "y": [1]}).unseen == ["c"]
    assert [tosa.diff(graph, {"x": [1], "c": [c], "y": [1]}).outcome for c in (7, 8)] == ["complies", "diverges"]
    for file, value in {"x.npy": 1, "c.npy": 7, "y.NPY": 1, "output_0.npy": 2}.items():
        with open(tmp_path / file, "wb") as opened:
            np.save(opened, np.int32([value]))
    assert tosa.diff(graph, tmp_path).outcome == "complies"
    assert tosa.diff(graph, tmp_path, files={"x": "output_0.npy"}).outcome == "diverges"


def test_one_file_is_the_one_output_whatever_it_is_called(tmp_path):
    with open(tmp_path / "RESULT.NPY", "wb") as opened:
        np.save(opened, WRONG["y"].values)
    assert tosa.diff(quantized(), tmp_path / "RESULT.NPY", INPUTS).outcome == "complies"


def test_an_unsigned_result_may_be_given_as_such():
    graph = one("rescale", np.int8([100]), [1 << 30], [29], output_unsigned=True, out_t="int8")
    assert [tosa.diff(graph, {"y": np.uint8([y])}).outcome for y in (200, 201)] == ["complies", "diverges"]


def test_two_graphs_of_which_one_computes_nothing_or_is_not_valid():
    def graph(function):
        b = tosa.Builder()
        return b.build(function(b, b.input("x", "int32", (2,))))

    same, magnitude = graph(lambda b, x: x), graph(lambda b, x: b.abs(x))
    assert tosa.diff(same, magnitude, [[1, 2]]).outcome == "complies"
    assert tosa.diff(same, magnitude, [[1, -2]]).outcome == "diverges"
    assert tosa.diff(same, magnitude, [[1, -(2**31)]]).their_findings
    assert tosa.diff(magnitude, same, [[1, -(2**31)]]).outcome == "undecided"


@pytest.mark.parametrize("spelling", ["dump", "nested", "underscores", "npz"])
def test_their_files(tmp_path, spelling):
    graph = quantized(names=("a/conv:", "a/scaled:", "a/relu:"))
    trace = tosa.trace(graph, INPUTS)
    if spelling == "dump":
        trace.save(tmp_path)
    elif spelling == "npz":
        np.savez_compressed(tmp_path := tmp_path / "theirs.npz", **trace)
    else:
        (tmp_path / "a").mkdir()
        for name, values in trace.items():
            file = name if spelling == "nested" else name.replace("/", "_").replace(":", "_")
            np.save(tmp_path / file, np.asfortranarray(values.values, ">i8"))
    comparison = tosa.diff(graph, tmp_path)
    assert (comparison.complying, comparison.notes) == (list(trace)[1:], [])


def test_mistakes_are_refused(tmp_path):
    np.savez(tmp_path / "pickle.npz", y=np.array([None]))
    (tmp_path / "short.npz").write_bytes((tmp_path / "pickle.npz").read_bytes()[:100])
    for theirs, message in [
        ({"other": [1]}, "such as y, found other"),
        ({**WRONG, "x": np.zeros((1, 12, 12, 8), np.int8)}, "their input x is not the one"),
        ({"relu0": WRONG["conv0"]}, "int8 cannot hold"),
        (tmp_path / "pickle.npz", "never loaded"),
        (tmp_path / "short.npz", "damaged"),
        (tmp_path / "absent", "No such file"),
    ]:
        with pytest.raises(tosa.Refusal, match=message):
            tosa.diff(GRAPH, theirs, INPUTS)
    assert "Ignored 1 array" in repr(tosa.diff(GRAPH, {**WRONG, "typo": [1]}))


class Parsed(HTMLParser):
    def __init__(self, html):
        super().__init__()
        self.tags, self.text = set(), ""
        self.feed(html)

    def handle_starttag(self, tag, attributes):
        self.tags.add(tag)

    def handle_data(self, data):
        self.text += data


def test_names_stay_text_in_a_notebook():
    names = [f'<img src="{at}">&amp;' for at in range(3)]
    graph = quantized(("DOUBLE_ROUND",) * 3, names)
    trace = tosa.trace(quantized(names=names), INPUTS)
    comparison = tosa.diff(graph, trace)
    for page in (tosa.check(graph), trace, comparison, comparison.first.explain()):
        parsed = Parsed(page._repr_html_())
        assert "img" not in parsed.tags and names[1] in parsed.text


def test_only_a_good_result_is_true():
    assert tosa.diff(quantized(), WRONG) and not tosa.diff(GRAPH, WRONG)
    assert not tosa.diff(quantized(), some(WRONG, "conv1", "scaled1"))
    assert tosa.check(GRAPH) and not tosa.check(GRAPH, tosa.Target.of(without="doubleround"))
