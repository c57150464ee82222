"""Nodes that look alike are checked once, and must still each use their own values."""

import numpy as np

import tosa_spec as tosa
from tosa_spec.graph import Node


def test_equal_convolutions_keep_their_own_weights():
    b = tosa.Builder()
    x, given, supplied = (b.input(name, "int8", (1, 1, 1, 1)) for name in ("x", "given", "supplied"))
    weights = [np.int8([[[[2]]]]), np.int8([[[[3]]]]), given, supplied]
    graph = b.build(*(b.conv2d(x, weight, [0]) for weight in weights))
    graph.main.nodes.append(Node("CONST", (), ("supplied",)))
    graph = tosa.Graph(graph.blocks)
    for run in range(1, 4):
        outputs = graph.run([np.full((1, 1, 1, 1), value, np.int8) for value in (10, run, -run)]).outputs
        assert [output.item() for output in outputs.values()] == [20, 30, 10 * run, -10 * run]


def test_nodes_that_differ_only_in_a_constant_or_the_sign_of_a_zero():
    b = tosa.Builder()
    x, y = b.input("x", "int32", (1,)), b.input("y", "fp32", (1,))
    scaled = [b.rescale(x, 2**30, shift, out_t="int32") for shift in (30, 31)]
    padded = [b.pad(y, (1, 0), zero) for zero in (0.0, -0.0)]
    first, second, plus, minus = b.build(*scaled, *padded).run([[8], [1]]).outputs.values()
    assert (first.item(), second.item()) == (8, 4)
    assert np.signbit([plus.data[0], minus.data[0]]).tolist() == [False, True]


def test_each_of_two_equal_faults_is_found_at_its_own_node():
    b = tosa.Builder()
    x = b.input("x", "int32", (2,))
    graph = b.build(*(b.abs(x, outputs=[("int32", (3,))], name=name) for name in "pq"))
    assert [finding.node for finding in graph.check().findings] == ["p", "q"]
