"""The default vectors demand enough to fail a wrong result, and no answer to a question that TOSA leaves open."""

from functools import cache

import numpy as np
import pytest

from tosa_spec import Graph, ops, vectors
from tosa_spec.numerics import BOOL, INT4, INT32, convert
from tosa_spec.vectors.suite import OWNERS

generated = cache(vectors.generate)


def spoiled(values, type, by_one):
    yield "zeroed", np.zeros_like(values)
    yield "rolled", np.roll(values, 1)
    if type is BOOL:
        yield "negated", ~values
        return
    wide = values.astype(np.float64 if type.is_float else np.int64)
    offsets = [abs(wide[np.isfinite(wide)]).max(initial=0), *[1] * by_one]
    changed = {f"offset by {sign * offset}": wide + sign * offset for offset in offsets for sign in (1, -1)}
    for how, each in {"negated": -wide, **changed}.items():
        yield how, convert(np.asarray(each if type.is_float else each.clip(type.minimum, type.maximum)), type)


def accepts(vector, outputs):
    try:
        vector.check(outputs)
    except AssertionError:
        return False
    return True


@pytest.mark.parametrize("owner", OWNERS)
@np.errstate(all="ignore")
def test_each_output_rejects_a_negated_a_zeroed_and_a_shifted_result(owner):
    for vector in [vector for vector in generated(owner) if vector.verdict == "valid"]:
        expected, tensors, tried = vector.expected, vector.graph.main.tensors, set()
        assert accepts(vector, expected), vector
        for name, values in expected.items():
            # Appendix A scales these up to the limit of the output's type, where 1 is less than a rounding error.
            by_one = not (vector.kind == "dot-product" and name.startswith(("set1", "set4", "set5")))
            for how, wrong in spoiled(values, tensors[name].type, by_one):
                if not np.array_equal(wrong.astype(float), values.astype(float), equal_nan=True):
                    assert not accepts(vector, expected | {name: wrong}), (vector, name, how)
                    tried.add(how)
        assert tried >= {"zeroed", "negated"}, vector


def uses(*names):
    """Each node of these operators that a valid vector computes, with the vector."""
    valid = [vector for name in names for vector in generated(name) if vector.verdict == "valid"]
    return [(vector, x) for vector in valid for x in vector.computed if x.node.op in names]


def failing(*names):
    return [vector for name in names for vector in generated(name) if vector.verdict != "valid"]


def nodes(vector):
    main = vector.graph.main
    for node in main.nodes:
        if node.op == vector.operator:
            yield node, [main.tensors[x] for x in node.inputs], [main.tensors[x] for x in node.outputs]


REDUCTIONS = [name for name in OWNERS if name.startswith("REDUCE")]
CONVOLUTIONS = ["CONV2D", "CONV3D", "DEPTHWISE_CONV2D", "TRANSPOSE_CONV2D"]


def test_a_wrong_output_of_concat_or_a_reduction_is_wrong_along_the_axis():
    wrong = [vector for vector in failing("CONCAT", *REDUCTIONS) if vector.rule.name == "output-shape"]
    assert len(wrong) == 7
    for vector in wrong:
        ((node, inputs, (output,)),) = nodes(vector)
        axis = node.attributes["axis"]
        assert output.shape[axis] != (sum(x.shape[axis] for x in inputs) if node.op == "CONCAT" else 1), vector


def test_no_rank_of_7_where_no_level_check_limits_it():
    for vector in failing(*REDUCTIONS, "IDENTITY", "CONST"):
        assert max(len(x.shape) for x in vector.graph.main.tensors.values()) < 7, vector


def test_no_empty_constant_alone_and_no_mismatch_of_a_variable():
    for rule in ("const.dimension-below-one", "variable_read.mismatch", "variable_write.mismatch"):
        assert vectors.example(rule).vector is None


def test_no_finding_lies_in_a_sub_graph_that_is_not_run():
    for vector in generated(("COND_IF", "WHILE_LOOP")):
        checked, run = ({x.rule for x in each.findings} for each in (vector.graph.check(vector.target), vector.result))
        assert checked <= run, vector


def test_no_int4_is_minus_8():
    found = [
        data.min()
        for vector in generated((*CONVOLUTIONS, "CONST", "IDENTITY"))
        for name, info in vector.graph.main.tensors.items()
        if info.type is INT4 and (data := vector.inputs.get(name, info.data)) is not None
    ]
    assert min(found) == -7


def test_no_infinite_weight_meets_padding():
    for vector, x in uses(*CONVOLUTIONS):
        if not np.isfinite(x.inputs[1].astype(float)).all():
            assert not any(x.node.attributes.get("pad", ())) and not any(x.node.attributes.get("out_pad", ())), vector


def test_no_product_needs_65_bits():
    for vector, x in uses("MUL"):
        if x.inputs[2].item() == 63:
            assert not ((x.inputs[0] == INT32.minimum) & (x.inputs[1] == INT32.minimum)).any(), vector


def test_no_negative_number_is_rescaled_to_an_unsigned_one():
    for vector, x in uses("RESCALE"):
        if x.node.attributes["output_unsigned"]:
            signed = ops.rescale(*x.inputs[:4], **x.node.attributes | {"output_unsigned": False}, out_t="int32")
            zero_point = x.inputs[4].view(f"u{x.inputs[4].itemsize}").item()
            assert (signed.values + zero_point >= 0).all(), vector


def test_resize_is_asked_nothing_open():
    pairs = {(row.types["in_t"], row.types["out_t"]) for row in ops.resize.rows}
    for vector in failing("RESIZE"):
        ((_, (image, scale, *_), (output,)),) = nodes(vector)
        assert vector.rule.name != "type-row" or (image.type, output.type) not in pairs, vector
        assert scale.data is None or scale.data[1::2].all(), vector
    for vector, x in uses("RESIZE"):
        numerators, denominators = x.inputs[1][::2], x.inputs[1][1::2]
        assert (numerators <= 256 * denominators).all(), vector
        assert numerators.max() < 128 or x.inputs[0].itemsize == 4 or not x.call.inputs[0].type.is_float, vector


def test_no_result_depends_on_how_reads_and_writes_are_listed():
    for vector in [x for x in generated(("VARIABLE", "VARIABLE_READ", "VARIABLE_WRITE")) if x.verdict == "valid"]:
        blocks = vector.graph.blocks
        for block in blocks.values():
            block.nodes.reverse()
            block.nodes.sort(key=lambda node: node.op != "VARIABLE")
        assert accepts(vector, Graph(blocks).run(vector.inputs).arrays), vector
