import json

import numpy as np
import pytest

from tests.serialization.samples import addition
from tosa_spec import Refusal, Target, load
from tosa_spec.serialization.folder import Folder, find_folders, write_folder

INPUTS = {"a": np.array([1, 2], np.int32), "b": np.array([3, 4], np.int32)}


@pytest.fixture
def folder(tmp_path):
    expect = {"verdict": "valid", "level": "none", "without": ["dynamic"]}
    write_folder(tmp_path / "t", addition(), INPUTS, {"sum": np.array([4, 6], np.int32)}, expect)
    return tmp_path / "t"


@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
def test_a_folder_comes_back_however_it_was_saved(folder, encoding):
    for path in folder.glob("*.json"):
        path.write_text(path.read_text(), encoding, newline="\r\n")
    test = Folder.read(folder)
    graph = load(test.graph_file)
    assert {name: values.tolist() for name, values in test.read_inputs(graph).items()} == {"a": [1, 2], "b": [3, 4]}
    assert test.read_expected(graph)["sum"].tolist() == [4, 6]
    assert test.target(Target.of(without="fft")) == Target.of("none", without=["fft", "dynamic"])
    assert find_folders(folder.parent) == find_folders(folder / "desc.json") == [folder]


@pytest.mark.parametrize(
    ("file", "change", "message"),
    [
        ("desc.json", {"tosa_file": None}, "file name in tosa_file"),
        ("desc.json", {"ifm_file": ["input_0.npy"]}, "ifm_name has 2 entries and ifm_file has 1"),
        ("desc.json", {"ifm_name": "a"}, "list of names in ifm_name"),
        ("desc.json", {"ifm_name": ["a", "a"]}, "lists 'a' twice"),
        ("desc.json", {"ifm_name": ["a", "c"]}, "unknown input 'c'; expected one of 'a', 'b'"),
        ("desc.json", {"ofm_name": ["total"]}, "unknown output 'total'"),
        ("desc.json", {"expected_failure": "false"}, "true or false"),
        ("expect.json", {"verdict": "fine"}, "valid, error, unpredictable"),
        ("expect.json", {"without": ["nothing"]}, "unknown name 'nothing'"),
        ("expect.json", {"level": 8}, "a name in level"),
    ],
)
def test_a_mistake_names_its_file(folder, file, change, message):
    (folder / file).write_text(json.dumps(json.loads((folder / file).read_text()) | change))
    with pytest.raises(Refusal, match=f"{file}: .*{message}"):
        Folder.read(folder).read_inputs(addition())
