import json
import struct

import numpy as np
import pytest

from tests.serialization import samples
from tests.serialization.samples import graph_of, plain
from tosa_spec import Refusal, load
from tosa_spec.files import dumps
from tosa_spec.graph.model import Node, TensorInfo
from tosa_spec.numerics import FP32, INT4, INT8, INT32, INT48, SHAPE, foreign_type
from tosa_spec.serialization import binary
from tosa_spec.serialization.packing import pack, unpack, unpack_constant
from tosa_spec.serialization.writer import document_from

both_forms = pytest.mark.parametrize("extension", [".tosa", ".json"])

X = {"x": TensorInfo(INT8, (1,))}
BEYOND_1_0 = {
    "int64": graph_of({"x": TensorInfo(foreign_type("int64"), (1,))}, []),
    "type 77": graph_of({"x": TensorInfo(foreign_type("type 77"), (1,))}, []),
    "DIM": graph_of(X, [Node("DIM", ("x",), ("x",))]),
    "opcode 200": graph_of(X, [Node("opcode 200", ("x",), ("x",))]),
    "mode 9": graph_of(X, [Node("MAXIMUM", ("x",), ("x",), {"nan_mode": "9"})]),
    "input_unsigned": graph_of(X, [Node("CAST", ("x",), ("x",), {"input_unsigned": True})]),
    "field_0": graph_of(X, [Node("ADD", ("x",), ("x",), {"field_0": True})]),
}
ILL_FORMED = {
    "no mode": graph_of(X, [Node("MAXIMUM", ("x",), ("x",), {"nan_mode": "UNKNOWN"})]),
    "no axis": graph_of(X, [Node("REVERSE", ("x",), ("x",))]),
    "no perms": graph_of(X, [Node("TRANSPOSE", ("x",), ("x",))]),
    "no flag": graph_of(X, [Node("ARITHMETIC_RIGHT_SHIFT", ("x", "x"), ("x",))]),
    "undeclared tensors": graph_of({}, [Node("ADD", ("a",), ())], ["b"], ["c"]),
    "odd shapes": graph_of({"x": TensorInfo(INT8, (0, -1, -7)), "y": TensorInfo(INT8, (1,) * 100)}, []),
    "too few values": graph_of({"x": TensorInfo(INT32, (3,), np.array([1, 2], np.int32))}, []),
    "no values": graph_of({"x": TensorInfo(INT8, (0, 3), np.zeros((0, 3), np.int8))}, []),
    "empty shape": graph_of({"s": TensorInfo(SHAPE, (0,), np.zeros(0, np.int64))}, []),
}
GRAPHS = {
    "addition": samples.addition('a "quoted"\n', "ü/../b", ""),
    "padded clamp": samples.padded_clamp(),
    "every attribute": samples.every_attribute(),
    **{type.name: samples.constant_and_copy(type) for type in samples.TENSOR_TYPES},
    **BEYOND_1_0,
    **ILL_FORMED,
}


def as_json(graph):
    return json.loads(dumps(graph, ".json"))


def main_block(document):
    return document["regions"][0]["blocks"][0]


@both_forms
@pytest.mark.parametrize("name", GRAPHS)
def test_a_graph_comes_back_as_it_was_written(name, extension):
    assert plain(load(dumps(GRAPHS[name], extension))) == plain(GRAPHS[name])


@both_forms
@pytest.mark.parametrize("name", BEYOND_1_0)
def test_later_content_is_an_error_in_1_0_and_refused_in_1_1(name, extension):
    graph = load(dumps(BEYOND_1_0[name], extension))
    if graph.main.nodes:
        assert "error" in [finding.verdict for finding in graph.check().findings]
    with pytest.raises(Refusal, match=f"1.1.0-draft and uses .*{name}"):
        load(dumps(type(graph)(graph.blocks, "1.1.0-draft"), extension))


@both_forms
def test_a_1_1_file_with_1_0_content_runs(extension):
    graph = samples.addition()
    loaded = load(dumps(type(graph)(graph.blocks, "1.1.0-draft"), extension))
    assert loaded.version == "1.1.0-draft"
    assert loaded.run([[1, 2], [3, 4]]).outputs["sum"].values.tolist() == [4, 6]


@both_forms
def test_another_major_version_is_refused(extension):
    with pytest.raises(Refusal, match=r"TOSA 0\.80\.1"):
        load(dumps(graph_of(X, [], version="0.80.1"), extension))


def test_narrow_and_wide_integers_are_packed():
    assert pack(np.array([1, -2, 7]), INT4) == b"\xe1\x07"
    assert unpack(b"\xe1\x87", INT4).tolist() == [1, -2, 7, -8]
    assert pack(np.array([-2, 2**40]), INT48) == b"\xfe\xff\xff\xff\xff\xff\0\0\0\0\0\x01"
    assert unpack(b"\xfe\xff\xff\xff\xff\xff\0\0\0\0\0\x01", INT48).tolist() == [-2, 2**40]


def test_padding_is_ignored():
    assert unpack_constant(b"\1\2\3\0\0\0\0\0", INT8, (3, 1)).tolist() == [[1], [2], [3]]
    assert unpack_constant(bytes(8), SHAPE, (0,)).tolist() == []
    assert unpack_constant(b"\1\2", INT8, (3, 1)).tolist() == [1, 2]


@pytest.mark.parametrize(("type", "count"), [(INT8, 5), (INT4, 3)])
def test_the_wrong_number_of_values_is_not_written_as_the_right_one(type, count):
    with pytest.raises(Refusal, match=rf"x has {count} values for shape \[4\]"):
        dumps(graph_of({"x": TensorInfo(type, (4,), np.zeros(count, type.dtype))}, []))


def test_constants_are_views_of_the_file():
    content = dumps(samples.constant_and_copy(FP32))
    assert np.shares_memory(load(content).main.tensors["c"].data, np.frombuffer(content, np.uint8))


def test_data_may_lie_outside_the_flatbuffer():
    document = document_from(graph_of({"c": TensorInfo(INT32, (2,))}, []))
    main_block(document)["tensors"][0] |= {"offset": 1001, "size": 8}
    content = binary.encode(document).ljust(1001) + struct.pack("<2i", 5, -6)
    assert load(content).main.tensors["c"].data.tolist() == [5, -6]
    with pytest.raises(Refusal, match="data of 'c' are not in the file"):
        load(content[:-1])


def test_a_sub_graph_may_go_by_the_name_of_its_region():
    document = as_json(graph_of(X, [Node("COND_IF", (), (), {"then_graph": "a", "else_graph": "b"})]))
    document["regions"] += [{"name": "a", "blocks": [{"name": "bb0"}]}, {"name": "c", "blocks": [{"name": "b"}]}]
    assert list(load(json.dumps(document).encode()).blocks) == ["main", "a", "b"]


def test_a_dimension_that_a_file_cannot_hold_is_refused():
    with pytest.raises(Refusal, match=r"shape of x.*2147483648"):
        dumps(graph_of({"x": TensorInfo(INT8, (2**31,))}, []))


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "utf-16-be"])
def test_json_however_it_was_saved(encoding):
    graph = samples.padded_clamp()
    text = dumps(graph, ".json").decode().replace("\n", "\r\n").replace('"regions"', "// comment\nregions")
    assert plain(load(text.encode(encoding))) == plain(graph)


@pytest.mark.parametrize(
    ("change", "message"),
    [
        ({"shape": [1.5]}, r"tensors\[0\].shape: expected a list of 32-bit integers, found \[1.5\]"),
        ({"data": [256]}, "expected a list of bytes"),
        ({"type": "int8"}, "expected a name such as BOOL, found 'int8'"),
        ({"variable": "no"}, "expected true or false"),
        ({"shpae": [1]}, "unknown field 'shpae'"),
        ({"name": "b"}, "two tensors are named 'b'"),
        ({"is_unranked": True}, "'a' has no rank"),
    ],
)
def test_a_mistake_in_json_is_named(change, message):
    document = as_json(samples.addition())
    main_block(document)["tensors"][0] |= change
    with pytest.raises(Refusal, match=message):
        load(json.dumps(document).encode())


@both_forms
def test_a_damaged_file_is_read_or_refused(extension):
    random = np.random.default_rng(0)
    refused = 0
    for graph in (samples.padded_clamp(), samples.with_variables(samples.declaration(), samples.read("y"))):
        content = np.frombuffer(dumps(graph, extension), np.uint8)
        for attempt in range(1000):
            damaged = content.copy()[: None if attempt % 5 else random.integers(content.size)]
            places = random.integers(content.size, size=random.integers(1, 4))
            places = places[places < damaged.size]
            damaged[places] = random.integers(256, size=places.size)
            try:
                load(damaged.tobytes())
            except Refusal:
                refused += 1
    assert 400 < refused < 2000


def test_a_small_file_cannot_describe_a_huge_graph(monkeypatch):
    """Every element of a list points at one object: 1000 regions of 1000 blocks of 1000 tensors, in 12 kB."""
    add, added = binary._add, {}

    def add_once(builder, kind, value):
        if id(value) not in added:
            added[id(value)] = add(builder, kind, value)
        return added[id(value)]

    monkeypatch.setattr(binary, "_add", add_once)
    document = document_from(samples.addition())
    document["regions"] = [{"blocks": [{"tensors": [{}] * 1000}] * 1000}] * 1000
    with pytest.raises(Refusal, match="far more than a file of its size"):
        load(binary.encode(document))
