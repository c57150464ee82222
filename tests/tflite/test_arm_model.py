"""Arm's model runs what each lowering makes, and gives LiteRT's result."""

import numpy as np
import pytest

import tosa_spec as tosa
from tests.tflite.models import assert_same, inputs_for, litert, written
from tests.tflite.samples import sample
from tosa_spec.serialization.folder import Folder, write_folder
from tosa_spec.tflite import LOWERINGS


@pytest.mark.parametrize("name", LOWERINGS)
def test_arm_model(arm, tmp_path, name):
    ops = [sample(name, type, seed) for type in ("int8", "float32") for seed in range(12)]
    content, inputs = written(*ops), inputs_for(*ops)
    graph = tosa.load(content)
    bits = [x.view(np.int8) if x.dtype == np.uint8 else x for x in inputs]
    write_folder(tmp_path / "test", graph, dict(zip(graph.main.inputs, bits, strict=True)))
    done = arm.run_model(tmp_path / "test", tmp_path / "out", "--tosa_level", "EIGHTK")
    assert done.returncode == 0, done.stderr
    found = Folder.read(tmp_path / "test").read_outputs(graph, tmp_path / "out")
    assert_same([found[output] for output in graph.main.outputs], litert(content, inputs))
