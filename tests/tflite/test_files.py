"""The ways in which models are saved, damaged files, and the commands."""

import json
import subprocess
import sys

import numpy as np
import pytest
from ai_edge_litert import schema_py_generated as schema

import tosa_spec as tosa
from tests.tflite.models import Op, Tensor, assert_same, constant, inputs_for, litert, ours, packed, tree, written
from tests.tflite.samples import sample
from tosa_spec import Refusal
from tosa_spec.cli import main
from tosa_spec.files import dumps
from tosa_spec.tflite import LOWERINGS, RULES

CONV = Op(
    "CONV_2D",
    [
        Tensor("int8", (1, 5, 6, 2), 0.1, -3, name="image", signature=(-1, -1, 6, 2)),
        constant(np.arange(-27, 27).reshape(3, 3, 3, 2), "int8", scale=[0.01, 0.02, 0.03], name="filters"),
        constant([100, -200, 300], scale=[0.001, 0.002, 0.003]),
    ],
    [Tensor("int8", (1, 3, 3, 3), 0.2, 4, name="features", signature=(-1, -1, 3, 3))],
    {"strideH": 2, "strideW": 2},
)
BAD_SPLIT = Op(
    "SPLIT", [constant(0), Tensor("float32", (3,))], [Tensor("float32"), Tensor("float32")], {"numSplits": 2}
)


def only_the_old_code(model):
    model.operatorCodes[0].builtinCode = 0


def only_the_new_code(model):
    model.operatorCodes[0].deprecatedBuiltinCode = 0


def bias_with_the_weights_axis(model):
    model.subgraphs[0].tensors[2].quantization.quantizedDimension = 3


def one_name_for_all(model):
    for tensor in model.subgraphs[0].tensors:
        tensor.name = b"rescale_\xff"


def a_second_sub_graph(model):
    model.subgraphs.append(schema.SubGraphT())


@pytest.mark.parametrize(
    "edit", [only_the_old_code, only_the_new_code, bias_with_the_weights_axis, one_name_for_all, a_second_sub_graph]
)
def test_other_ways_to_save_a_model(edit):
    edit(model := tree(CONV))
    inputs = inputs_for(CONV)
    assert_same(ours(packed(model), inputs), litert(written(CONV), inputs))


def test_buffers_after_the_flatbuffer():
    model, tail = tree(CONV), b""
    for buffer in model.buffers[1:]:
        buffer.offset, buffer.size = 4096 + len(tail), len(buffer.data)
        tail, buffer.data = tail + buffer.data.tobytes(), None
    content, inputs = packed(model).ljust(4096, b"\0") + tail, inputs_for(CONV)
    assert_same(ours(content, inputs), litert(written(CONV), inputs))
    with pytest.raises(Refusal, match="cut short"):
        tosa.load(content[:-1])


def test_options_of_another_kind_count_as_none():
    x = Tensor("float32", (9,))
    model = tree(Op("MUL", [x, x], [Tensor("float32")], {"fusedActivationFunction": "RELU6"}))
    model.subgraphs[0].operators[0].builtinOptionsType = schema.BuiltinOptions.AddOptions
    inputs = [np.arange(9, dtype=np.float32)]
    assert_same(ours(packed(model), inputs), litert(packed(model), inputs))


def test_reshape_with_neither_operand_nor_option():
    content = written(Op("RESHAPE", [Tensor("float32", (2, 3))], [Tensor("float32", (6,))]))
    assert ours(content, [np.ones((2, 3), np.float32)])[0].shape == (6,)


def test_names_and_locations_are_kept():
    main = tosa.load(written(CONV)).main
    assert (main.inputs, main.outputs) == (["image"], ["features"])
    assert main.tensors["filters"].shape == (3, 3, 3, 2)
    assert {node.location for node in main.nodes if node.inputs} == {"operator 0, CONV_2D"}


def test_outputs_that_are_inputs_constants_or_repeated():
    x, c, y = Tensor("float32", (2,), name="add_2"), constant([1, 2], "float32"), Tensor("float32", name="y")
    content = written(Op("ADD", [x, c], [y]), outputs=[y, x, c, y])
    assert np.array(ours(content, [np.float32([5, 5])])).tolist() == [[6, 7], [5, 5], [1, 2], [6, 7]]


def test_shared_weights_are_stored_once():
    ops = [CONV.but({3: CONV.outputs[0].but(name=None)}) for _ in range(3)]
    assert sum(info.shape == (3, 3, 3, 2) for info in tosa.load(written(*ops)).main.tensors.values()) == 1


def test_sizes_that_may_vary():
    content = written(CONV)
    graph = tosa.load(content)
    for shape in [(3, 8, 6, 2), (1, 5, 6, 2), (2, 1, 6, 2)]:
        inputs = inputs_for(CONV.but({0: CONV.inputs[0].but(shape=shape)}))
        for each in (graph, tosa.load(dumps(tosa.load(content, shapes={"image": shape})))):
            assert_same([each.run(inputs).outputs["features"].values], litert(content, inputs))
        assert_same([tosa.trace(graph, inputs)["features"].values], litert(content, inputs))
    assert graph.run([np.zeros((1, 5, 7, 2), np.int8)]).findings[0].rule.id == "graph.input-shape"
    with pytest.raises(Refusal, match=r"expected shape \(-1, -1, 6, 2\)"):
        tosa.load(content, shapes={"image": (1, 5, 7, 2)})
    with pytest.raises(Refusal, match="unknown input 'x'"):
        tosa.load(content, shapes={"x": (1,)})


def test_other_operators_are_refused_by_name():
    x = Tensor("float32", (3,))
    others = [Op(name, [x], [x.but()]) for name in ("ELU", "GELU", "ELU", "CUSTOM", "ABS")]
    model = tree(*others, BAD_SPLIT)
    model.operatorCodes[3].customCode, model.operatorCodes[4].builtinCode = "Mine", 999
    with pytest.raises(Refusal) as refusal:
        tosa.load(packed(model))
    assert str(refusal.value).startswith(
        "there is no lowering to TOSA for ELU (operator 0 and 1 more), GELU (operator 1), CUSTOM 'Mine' (operator 3), "
        "builtin code 999 (operator 4); error: tflite.split.uneven"
    )


def test_a_file_cut_short_is_refused():
    content = written(CONV)
    for length in range(len(content) - 4):
        with pytest.raises(Refusal):
            tosa.load(content[:length])


def test_a_constant_with_too_few_bytes_is_refused():
    model = tree(CONV)
    model.buffers[1].data = model.buffers[1].data[:-1]
    with pytest.raises(Refusal, match=r"53 bytes do not fill filters, which is int8\[3, 3, 3, 2\]"):
        tosa.load(packed(model))


@pytest.mark.filterwarnings("error")
@pytest.mark.parametrize("name", LOWERINGS)
def test_damage_is_refused_or_reported_or_leaves_a_valid_graph(name):
    rng, refused = np.random.default_rng(0), 0
    for seed in range(10):
        content = np.frombuffer(written(sample(name, seed=seed)), np.uint8)
        for _ in range(15):
            damaged = content.copy()
            damaged[rng.integers(len(content), size=2)] = rng.choice([0, 1, 2, 127, 128, 255, rng.integers(256)], 2)
            try:
                findings = tosa.load(damaged.tobytes()).check().findings
            except Refusal:
                refused += 1
            else:
                assert {finding.rule for finding in findings} <= set(RULES)
    assert refused


def test_run_and_convert(tmp_path):
    op = Op("QUANTIZE", [Tensor("uint8", (256,), 0.1, 100)], [Tensor("int8", None, 0.15, name="y")])
    model, x = tmp_path / "model.tflite", np.arange(256, dtype=np.uint8)
    model.write_bytes(written(op))
    np.save(tmp_path / "x.npy", x)
    assert main(["run", str(model), "-i", str(tmp_path / "x.npy"), "--out", str(tmp_path)]) == 0
    assert main(["convert", str(model), str(tmp_path / "model.tosa")]) == 0
    [expected] = litert(written(op), [x])
    converted = tosa.load(tmp_path / "model.tosa").run([x.view(np.int8)]).outputs["y"].values
    assert_same([np.load(tmp_path / "y.npy"), converted], [expected, expected])


@pytest.mark.parametrize(("command", "code"), [("check", 2), ("run", 2), ("convert", 3)])
def test_commands_on_a_model_at_fault(tmp_path, capsys, command, code):
    (model := tmp_path / "model.tflite").write_bytes(
        written(BAD_SPLIT, BAD_SPLIT.but({2: Tensor("float32"), 3: Tensor("float32")}))
    )
    assert main([command, str(model), *[str(tmp_path / "model.tosa")] * (command == "convert")]) == code
    printed = "".join(capsys.readouterr())
    assert all(part in printed for part in ("tflite.split.uneven", "operator 0", "operator 1", "size=3, num_splits=2"))
    assert list(tmp_path.iterdir()) == [model]


def test_without_the_package_rules_are_listed_and_a_model_is_refused(tmp_path):
    (model := tmp_path / "model.tflite").write_bytes(written(CONV))
    script = (
        "import sys; sys.modules['tflite'] = None; from tosa_spec.cli import main;"
        "main(['rules', '--json']); sys.exit(main(sys.argv[1:]))"
    )
    done = subprocess.run([sys.executable, "-c", script, "run", model], capture_output=True, text=True)
    assert {rule.id for rule in RULES} <= {rule["id"] for rule in json.loads(done.stdout)}
    assert done.returncode == 3
    assert "pip install 'tosa-spec[tflite]'" in done.stderr


def test_convert_says_that_varying_sizes_are_fixed(tmp_path, capsys):
    (model := tmp_path / "model.tflite").write_bytes(written(CONV))
    convert = ["convert", str(model), str(tmp_path / "model.tosa")]
    assert main([*convert, "--keep-dynamic"]) == 3 and list(tmp_path.iterdir()) == [model]
    assert main(convert) == 0
    assert "input image is fixed at [1, 5, 6, 2]" in capsys.readouterr().err


@pytest.mark.parametrize("given", [True, False])
def test_diff_judges_every_tensor_at_another_batch(tmp_path, given):
    x, y = (Tensor("int8", (1, 4), *each, signature=(-1, 4)) for each in ((0.1, 0), (1 / 256, -128)))
    graph = tosa.load(written(Op("SOFTMAX", [x], [y], {"beta": 1.0})))
    inputs = [np.arange(12, dtype=np.int8).reshape(3, 4)]
    tosa.trace(graph, inputs).save(tmp_path)
    comparison = tosa.diff(graph, tmp_path, inputs if given else ())
    assert comparison and not comparison.notes and len(comparison.complying) == len(list(tmp_path.iterdir())) - 1


def test_a_uint8_output_is_unsigned():
    op = Op("QUANTIZE", [Tensor("int8", (3,), 0.5, -128)], [Tensor("uint8", None, 0.5, 0, name="y")])
    output = tosa.load(written(op)).run([[-118, 112, -122]]).outputs["y"]
    assert (output.dtype, output.values.tolist()) == (np.uint8, [10, 240, 6])


def test_an_edited_graph_is_not_lowered_afresh_for_another_size():
    x, y = (Tensor("float32", (1, 2), signature=(-1, 2)) for _ in range(2))
    graph = tosa.load(written(Op("ADD", [x, constant([[1, 2]], "float32", name="c")], [y.but(name="y")])))
    values, inputs = graph.main.tensors["c"].data, [np.zeros((2, 2), np.float32)]
    assert graph.run(inputs).outputs["y"].values.tolist() == [[1, 2], [1, 2]]
    values[...] = 5
    assert graph.run([inputs[0][:1]]).outputs["y"].values.tolist() == [[5, 5]]
    with pytest.raises(Refusal, match="has been edited"):
        graph.run(inputs)
