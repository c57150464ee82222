import re

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.serialization.mlir.texts import CONTROL_FLOW, DYNAMIC, PADDED, constant, function, outputs, read
from tosa_spec import Refusal, Target, load
from tosa_spec.numerics import INT32
from tosa_spec.serialization.folder import read_tensors

I8, F32 = "tensor<2xi8>", "tensor<2xf32>"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("newline", ["\n", "\r\n", "\r"])
def test_a_file_however_it_was_saved(tmp_path, encoding, newline):
    (tmp_path / "g.mlir").write_text(PADDED + "// café", encoding, newline=newline)
    graph = load(tmp_path / "g.mlir")
    assert outputs(graph, [[1, 1, 1, 1]]) == [[[7.5, 2.5, -1, 1.25, 4, 7.5]]]
    assert [node.location for node in graph.main.nodes if node.inputs] == [
        "line 11, from dense, model.py:7:3",
        "line 14, from naïve",
    ]


POOL = "(tensor<1x4x4x1xf32>) -> tensor<1x2x3x1xf32>"
LISTS = "kernel = array<i64: 2, 3>, stride = array<i64: 2, 1>, pad = array<i64: 0, 0, 0, 1>"


@pytest.mark.parametrize(
    "spelling",
    [
        f'"tosa.max_pool2d"(%x) <{{{LISTS}, nan_mode = #tosa.nan_mode<IGNORE>}}>',
        f'"tosa.max_pool2d"(%x) {{{LISTS}, "nan_mode" = #tosa<nan_mode IGNORE>}}',
        f"tosa.max_pool2d %x {{{LISTS}, nan_mode = IGNORE}}",
        f'tosa.max_pool2d %x {{{LISTS}, nan_mode = "IGNORE"}}',
        "tosa.max_pool2d %x kernel([2, 3]) stride([2, 1]) pad([0, 0, 0, 1]) nan_mode<IGNORE> {x.y = 1}",
    ],
)
def test_each_spelling_gives_the_same_node(spelling):
    (node,) = read(function(f"%r = {spelling} : {POOL}", "%x: tensor<1x4x4x1xf32>")).main.nodes
    assert (node.op, node.inputs) == ("MAX_POOL2D", ("TosaInput_0",))
    assert node.attributes == {"kernel": (2, 3), "stride": (2, 1), "pad": (0, 0, 0, 1), "nan_mode": "IGNORE"}


@pytest.mark.parametrize(
    ("literal", "type", "values"),
    [
        ("dense<[[1, -2], [200, 0x10]]>", "2x2xi8", [[1, -2], [-56, 16]]),
        ("dense<-3>", "2x2xi16", [[-3, -3], [-3, -3]]),
        ("dense<5>", "i32", 5),
        ('dense<"0x0100FEFF">', "2xi16", [1, -2]),
        ('dense<"0xFEFF">', "3xi16", [-2, -2, -2]),
        ('dense<"0x010E03">', "3xi4", [1, -2, 3]),
        ('dense<"0xFEFFFFFFFFFF000000000001">', "2xi48", [-2, 2**40]),
        ("dense<[true, false]>", "2xi1", [True, False]),
        ('dense<"0x010001">', "3xi1", [True, False, True]),
        ('dense<"0x0502">', "10xi1", [1, 0, 1, 0, 0, 0, 0, 0, 0, 1]),
        ("dense<[0xFF800000, 1.5e+01, 3.40282347E+38]>", "3xf32", [-np.inf, 15, 2.0**128 - 2.0**104]),
        ("dense<[0x3C00, 0.1]>", "2xf16", [1, 1638 / 2**14]),
        ("dense<1.00390626>", "1xbf16", [1 + 2**-7]),  # just past a tie, which float32 would land on or beside
        ("dense<[0x7E, -0.5]>", "2xf8E4M3FN", [448, -0.5]),
        ("dense<0x7C>", "1xf8E5M2", [np.inf]),
        ("dense_resource<blob>", "2xi16", [0x0201, 0x0403]),
        ('dense_resource<"blob">', "8xi4", [1, 0, 2, 0, 3, 0, 4, 0]),
    ],
)
def test_constants(literal, type, values):
    resources = '{-# dialect_resources: {builtin: {blob: "0x0400000001020304"}}, external_resources: {x: {y: true}} #-}'
    assert outputs(read(constant(literal, f"tensor<{type}>") + resources)) == [values]


def test_a_huge_splat_is_judged_without_being_made():
    findings = read(constant("dense<1>", "tensor<1000000x1000000xi8>")).check().findings
    assert [finding.rule.id for finding in findings] == ["const.tensor-size"]


def test_a_quantized_type_is_its_storage_type(tmp_path):
    before, after = (
        "tensor<2x!quant.uniform<u8:f32, 0.5:128>>",
        "tensor<2x!quant.uniform<i8<-127:127>:f32:0, {1.0,2.0}>>",
    )
    body = f"""
        %m = tosa.const values(dense<16384> : tensor<1xi16>) : () -> tensor<1xi16>
        %s = tosa.const values(dense<14> : tensor<1xi8>) : () -> tensor<1xi8>
        %in = tosa.const values(dense<128> : tensor<1xui8>) : () -> tensor<1xui8>
        %out = tosa.const values(dense<0> : tensor<1xi8>) : () -> tensor<1x!quant.uniform<i8:f32, 0.5>>
        %r = tosa.rescale %x, %m, %s, %in, %out scale32(false) rounding_mode<SINGLE_ROUND> per_channel(false)
            input_unsigned(true) output_unsigned(false)
            : ({before}, tensor<1xi16>, tensor<1xi8>, tensor<1xui8>, tensor<1xi8>) -> {after}"""
    graph = read(function(body, f"%x: {before}", after))
    assert outputs(graph, np.uint8([3, 250])) == outputs(graph, np.int8([3, -6])) == [[-125, 122]]
    np.save(tmp_path / "x.npy", np.uint8([3, 250]))
    assert read_tensors(graph, {"TosaInput_0": tmp_path / "x.npy"})["TosaInput_0"].tolist() == [3, -6]


@pytest.mark.parametrize(("x", "n", "expected"), [(1, 7, [[7], [1]]), (1, 8, [[10], [2]])])
def test_regions_may_use_values_from_outside(x, n, expected):
    assert outputs(read(CONTROL_FLOW), [x], [n]) == expected


def test_a_variable_keeps_its_value():
    body = f"""
        %r = tosa.variable_read @"my state" : {F32}
        %0 = tosa.add %r, %x : ({F32}, {F32}) -> {F32}
        tosa.variable_write @"my state", %0 : {F32}"""
    graph = read(f'tosa.variable @"my state" = dense<[1.0, 2.0]> : {F32}\n' + function(body, f"%x: {F32}", F32))
    assert [outputs(graph, [10, 20]) for _ in range(2)] == [[[1, 2]], [[11, 22]]]


def test_inputs_and_outputs_are_named():
    text = f"""func.func @f(%a: {I8} {{tosa.tensor_name = "b"}}, %c: {I8})
        -> ({I8}, {I8} {{tosa.tensor_name = "y"}}, {I8}) {{
        %b = tosa.bitwise_not %c : ({I8}) -> {I8}
        %0 = tosa.bitwise_xor %a, %b : ({I8}, {I8}) -> {I8}
        return %0, %0, %a : {I8}, {I8}, {I8} }}"""
    graph = read(text)
    assert (graph.main.inputs, graph.main.outputs) == (["b", "TosaInput_1"], ["TosaOutput_0", "y", "TosaOutput_2"])
    assert outputs(graph, [1, 2], [0, -1]) == [[-2, 2], [-2, 2], [1, 2]]


@pytest.mark.parametrize("batch", [1, 3])
@pytest.mark.parametrize("result", ["?x6", "?x?", "*"])
def test_a_dynamic_batch(batch, result):
    x = np.arange(batch * 6, dtype=np.int32)
    assert outputs(read(DYNAMIC.replace("?x6", result)), x.reshape(-1, 2, 3)) == [(2 * x).reshape(-1, 6).tolist()]


def test_open_results_of_fixed_inputs_are_inferred():
    text = CONTROL_FLOW.replace("%x: !i, %n: !i", "%x0: !j, %n0: !j").replace("dense<3> : !i", "dense<3> : !j")
    first = "  %x = tosa.abs %x0 : (!j) -> !i\n  %n = tosa.abs %n0 : (!j) -> !i\n  %step ="
    graph = read("!j = tensor<1xi32>\n" + text.replace("!i = tensor<1x", "!i = tensor<*x").replace("  %step =", first))
    assert {x.shape for block in graph.blocks.values() for x in block.tensors.values() if x.type is INT32} == {(1,)}
    assert outputs(graph, [1], [8]) == [[10], [2]]


def test_an_error_is_not_hidden_by_the_shape_that_it_leaves_open():
    body = f"%r = tosa.add %x, %y : ({F32}, tensor<3xf32>) -> tensor<?xf32>"
    result = read(function(body, f"%x: {F32}, %y: tensor<3xf32>", "tensor<?xf32>")).check()
    assert (result.verdict, [finding.location for finding in result.findings]) == ("error", ["line 2"])


def test_minus_one_is_no_size_where_no_input_is_dynamic():
    assert read(DYNAMIC.replace("?x2x3", "1x2x3")).check().findings[0].rule.id == "reshape.element-count"


def test_a_pad_value_that_is_not_constant():
    body = f"""%s = tosa.const_shape values(dense<[1, 0]> : tensor<2xindex>) : () -> !tosa.shape<2>
        %r = tosa.pad %x, %s, %v : ({I8}, !tosa.shape<2>, tensor<1xi8>) -> tensor<3xi8>"""
    graph = read(function(body, f"%x: {I8}, %v: tensor<1xi8>", "tensor<3xi8>"))
    assert outputs(graph, [1, 2], [9]) == [[9, 1, 2]]
    (finding,) = graph.check(Target.of(without="dynamic")).findings
    assert (finding.rule.id, finding.values, finding.location) == (
        "pad.not-constant",
        {"operand": "pad_const"},
        "line 3",
    )


def test_the_choice_of_function():
    def giving(name, value):
        return constant(f"dense<{value}>", "tensor<i8>").replace("@main", name)

    foreign = "func.func private @loop(%m: memref<?xf64>) { scf.for %i = %a to %b { } \n return }\n"
    both = f"module @a {{ {giving('@f', 1)} }} module @b {{ {giving('@f', 2)} {giving('@g', 3)} }}"
    assert outputs(read(foreign + giving("@only", 4))) == [4]
    assert outputs(read(both + giving("@main", 5))) == [5]
    assert [outputs(read(both, function=name)) for name in ("a::f", "@b::@f", "g")] == [[1], [2], [3]]
    with pytest.raises(Refusal, match=r"choose a function .*: a::f \(line 1\), b::f \(line 5\), b::g"):
        read(both)
    with pytest.raises(Refusal, match="no function 'h'; expected one of a::f"):
        read(both, function="h")


def unary(text, type=I8):
    return function(f"%r = {text} : ({type}) -> {type}", f"%x: {type}")


@pytest.mark.parametrize(
    ("text", "culprit", "cause"),
    [
        (unary("arith.negf %x"), "arith", "arith.negf is not an operator of the TOSA dialect"),
        (unary('"tfl.abs"(%x)'), '"tfl', "tfl.abs is not an operator of the TOSA dialect"),
        (unary("tosa.dim %x axis(0)"), "tosa.dim", "tosa.dim is not an operator of TOSA 1.0"),
        ("module { memref.global @g }", "memref", "memref.global is not an operator"),
        (unary("tosa.abs %y"), "%y", "%y is not defined"),
        (unary("tosa.abs %x;"), ";", "unexpected character"),
        (unary("tosa.abs %x,"), f": ({I8})", "expected a %value, found ':'"),
        (unary("tosa.abs %x", "!t"), "!t", "!t is not defined"),
        (unary("tosa.abs %x", "tensor<2xi64>"), "%x", "tensor<2xi64> is not a type of TOSA 1.0"),
        (unary("tosa.abs %x", "tensor<*xf32>"), "%x", "has no rank"),
        (unary("tosa.cast %x", "tensor<2xui8>"), "tosa.cast", "no unsigned types"),
        (unary("tosa.cast %x input_unsigned(true)"), "input_unsigned", "no attribute input_unsigned in TOSA 1.0"),
        (unary("tosa.abs %x fast(true)"), "fast", "no attribute fast"),
        (unary("tosa.reshape %x {new_shape = array<i64: 2>}"), "new_shape", "only before TOSA 1.0"),
        (unary("tosa.reverse %x {axis = true}"), "axis", "axis: expected an integer"),
        (unary("tosa.clamp %x min_val(0 : i8) max_val(300 : i32)"), "max_val", "int8 cannot hold"),
        (function(f"%r = tosa.abs %x : ({F32}) -> {F32}", f"%x : {I8}"), "%x : (", f"is used as a {F32}"),
        (function(f"%x = tosa.abs %x : ({I8}) -> {I8}", f"%x: {I8}"), "%x =", "%x is defined twice"),
        (constant("dense<[1, 2, 3]>", I8), "[1", r"expected lists of shape \[2\]"),
        (constant("dense<[[1, 2], [3, 4], [5, 6]]>", "tensor<2x3xi8>"), "[[", "expected lists of shape"),
        (constant("dense<[1, 256]>", I8), "[1", "int8 cannot hold 256"),
        (constant("dense<1.5>", I8), "1.5", "expected a value of int8"),
        (constant('dense<"0x010203">', I8), '"0x', "expected 2 bytes"),
        (constant("dense_resource<__elided__>", I8), "dense_", "not in the file; print it without"),
        (constant("sparse<[[0]], [1]>", I8), "sparse", "dense constant"),
        ('func.func @f() { %0 = tosa.variable_read @"' + "x" * 99, '"', "string is not closed"),
        (PADDED[: PADDED.index("%1, %2")] + "%1 ", None, "found the end of the file"),
    ],
)
def test_a_refusal_gives_line_and_column(text, culprit, cause):
    lines = text[: text.index(culprit) if culprit else None].split("\n")
    with pytest.raises(Refusal, match=f"line {len(lines)}, column {len(lines[-1]) + 1}: .*{cause}"):
        read(text)


def test_bytecode_is_refused_with_the_command_that_turns_it_into_text():
    with pytest.raises(Refusal, match=r"bytecode.*tosa-opt"):
        load(b"ML\xefR\rMLIR24")


def test_endless_nesting_is_refused():
    with pytest.raises(Refusal, match="nested too deeply"):
        read("module {" * 5000)


@settings(max_examples=300)
@given(st.sampled_from([PADDED, CONTROL_FLOW, DYNAMIC]), st.data())
def test_damaged_text_is_judged_or_refused(text, data):
    tokens = re.findall(r"\w+|\W", text)
    place = st.integers(0, len(tokens) - 1)
    tokens[data.draw(place)] = data.draw(st.sampled_from(["", *sorted(set(tokens))]))
    try:
        verdict = read("".join(tokens)).check().verdict
    except Refusal as refusal:
        assert re.match(r"line \d+, column \d+: |not a graph in a known format", str(refusal))
    else:
        assert verdict in ("valid", "error", "unpredictable")
