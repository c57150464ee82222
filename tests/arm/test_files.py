"""Arm's flatc and reference model read what we write, and we read what they write."""

import json

import numpy as np
import pytest

from tests.serialization import samples
from tests.serialization.samples import plain
from tosa_spec import load, save
from tosa_spec.files import dumps
from tosa_spec.serialization import layout
from tosa_spec.serialization.folder import Folder, write_folder

GRAPHS = {
    "every attribute": samples.every_attribute(),
    "padded clamp": samples.padded_clamp(),
    "locations": samples.addition("ü", 'quote"'),
    "variables": samples.with_variables(samples.declaration(), samples.read("y"), samples.write("x")),
}


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("flags", [[], ["--strict-json", "--defaults-json"]])
def test_flatc_turns_our_binary_into_the_same_graph(arm, tmp_path, name, flags):
    save(GRAPHS[name], tmp_path / "g.tosa")
    arm.printed("flatc", "-o", tmp_path, "--json", *flags, arm.schema, "--", tmp_path / "g.tosa")
    assert plain(load(tmp_path / "g.json")) == plain(GRAPHS[name])


@pytest.mark.parametrize("name", GRAPHS)
@pytest.mark.parametrize("flags", [[], ["--force-defaults"]])
def test_flatc_turns_our_json_into_the_same_graph(arm, tmp_path, name, flags):
    save(GRAPHS[name], tmp_path / "g.json")
    arm.printed("flatc", "-o", tmp_path, "--binary", "--strict-json", *flags, arm.schema, tmp_path / "g.json")
    assert plain(load(tmp_path / "g.tosa")) == plain(GRAPHS[name])


def test_names_have_the_numbers_that_the_schema_gives_them(arm, tmp_path):
    arm.printed("flatc", "-o", tmp_path, "--jsonschema", arm.schema)
    schema = json.loads((tmp_path / "tosa.schema.json").read_text())["definitions"]
    assert list(layout.OPCODE.names) == schema["tosa_Op"]["enum"]
    assert list(layout.ATTRIBUTE_TYPE.names) == schema["tosa_Attribute"]["enum"]
    assert list(layout.ELEMENT_TYPE.names) == schema["tosa_DType"]["enum"]
    for number, table in layout.OPERATOR.fields["attribute"].tables.items():
        assert list(table.fields) == list(schema[f"tosa_{layout.ATTRIBUTE_TYPE.names[number]}"]["properties"])


def run_in_arms_model(arm, folder, graph, inputs, extension=".tosa"):
    write_folder(folder, graph, inputs, desc={"tosa_file": f"g{extension}"})
    (folder / f"g{extension}").write_bytes(dumps(graph, extension))
    answer = arm.run_model(folder, folder / "out")
    assert answer.returncode == 0, answer.stderr[-500:]
    return Folder.read(folder).read_outputs(graph, folder / "out")


@pytest.mark.parametrize("type", samples.TENSOR_TYPES, ids=str)
def test_the_model_reads_constants_and_inputs_of_each_type(arm, tmp_path, type):
    values = samples.values_of(type)
    outputs = run_in_arms_model(arm, tmp_path, samples.constant_and_copy(type), {"x": values[::-1]})
    assert outputs["c"].tobytes() == values.tobytes()
    assert outputs["y"].tobytes() == values[::-1].tobytes()


@pytest.mark.parametrize("extension", [".tosa", ".json"])
def test_the_model_runs_attributes_and_shapes(arm, tmp_path, extension):
    outputs = run_in_arms_model(arm, tmp_path, samples.padded_clamp(), {"x": np.int8([-7, 3, 127])}, extension)
    assert outputs["y"].tolist() == [-9, -5, 3, 100, -9, -9]


def test_the_model_runs_variables(arm, tmp_path):
    graph = samples.with_variables(samples.declaration(), samples.write("x"), samples.read("y"))
    assert run_in_arms_model(arm, tmp_path, graph, {"x": np.int8([7, 8])})["y"].tolist() == [7, 8]
