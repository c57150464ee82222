from itertools import combinations

import numpy as np
import pytest

import tosa_spec as tosa
from tests.benchmarks.operators import calls
from tests.debugging.networks import counter, one, quantized
from tosa_spec.graph import Block, Node, TensorInfo
from tosa_spec.numerics import BOOL
from tosa_spec.pseudocode.target import EXTENSIONS, PROFILES


def target(profiles, extensions, level="8k"):
    return tosa.Target.of(level, profiles, without=EXTENSIONS.keys() - set(extensions))


def test_for_every_type_row_the_needs_suffice_and_each_is_needed():
    for call in calls((2, 2)):
        graph, _ = call.graph()
        report = tosa.check(graph)
        for profiles in [report.profiles] if report.profiles else PROFILES:
            assert not graph.check(target(profiles, report.extensions)).findings, call.label
        for fewer in combinations(report.extensions, len(report.extensions) - 1) if report.extensions else ():
            assert graph.check(target(PROFILES, fewer)).findings, call.label
        for profile in report.profiles:
            assert graph.check(target(set(PROFILES) - {profile}, EXTENSIONS)).findings, call.label


def test_each_need_names_its_node():
    report = tosa.check(quantized(("SINGLE_ROUND", "DOUBLE_ROUND", "DOUBLE_ROUND")))
    assert (report.verdict, report.profiles, report.level) == ("valid", ["PRO-INT"], "8k")
    need = report.needs[-1]
    assert (need.name, need.node.name, need.count) == ("EXT-DOUBLEROUND", "scaled1", 2)
    assert tosa.check(counter()).extensions == ["EXT-VARIABLE", "EXT-CONTROLFLOW"]


def test_needs_do_not_depend_on_the_target():
    b = tosa.Builder()
    graph = b.build(b.negate(b.input("x", "int8", (-1,)), b.input("zp", "int8", (1,)), name="y", location="a.py:3"))
    report = tosa.check(graph, tosa.Target.of(without="dynamic")).as_json()
    assert (report["verdict"], report["extensions"], report["dynamic_inputs"]) == ("error", ["EXT-DYNAMIC"], ["x"])
    (finding,) = report["findings"]
    assert (finding["node"], finding["location"], finding["values"]) == ("y", "a.py:3", {"operand": "input1_zp"})
    assert finding["book"].endswith("negate.html#negate.not-constant")


def test_either_profile_may_do():
    report = tosa.check(one("add", np.int32([1]), np.int32([2])))
    assert report.profiles == [] and "either profile" in repr(report)


@pytest.mark.parametrize(
    ("shape", "level"),
    [((1,) * 6, "8k"), ((1,) * 7, "none"), ((1 << 29,), "none"), ((1,) * 33, None), ((1 << 31, 1 << 31), None)],
)
@pytest.mark.parametrize("operator", ["abs", "identity"])
def test_the_smallest_level(operator, shape, level):
    b = tosa.Builder()
    report = tosa.check(b.build(getattr(b, operator)(b.input("x", "fp32", shape), outputs=[("fp32", shape)], name="y")))
    assert report.level == level
    assert [need.node.name for need in report.needs if "level" in need.name] == ["y"] * (level != "8k")


def test_a_sub_graph_that_calls_itself_is_beyond_every_level():
    node = Node("COND_IF", ("c", "c"), ("y",), {"then_graph": "main", "else_graph": "main"})
    report = tosa.check(tosa.Graph({"main": Block(dict.fromkeys("cy", TensorInfo(BOOL, ())), [node], ["c"], ["y"])}))
    assert (report.verdict, report.level) == ("error", None)


def test_every_fault_is_reported():
    graph = quantized()
    nodes = {node.name: node for node in graph.main.nodes}
    nodes["conv0"].attributes["stride"] = nodes["conv2"].attributes["dilation"] = (0, 1)
    findings = tosa.check(tosa.Graph(graph.blocks)).findings
    assert [(x.node, x.rule.name) for x in findings] == [("conv0", "stride-below-one"), ("conv2", "dilation-below-one")]
