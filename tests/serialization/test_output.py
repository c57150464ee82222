import numpy as np
import pytest

from tosa_spec import Refusal
from tosa_spec.serialization import output
from tosa_spec.serialization.output import file_names, write_files


def test_any_tensor_name_gets_a_file_of_its_own(tmp_path):
    names = ["plain-1.x", "../up", "/root", "a/b", "a%2Fb", "..", "", "A", "a", "é" * 300, "é" * 301, "nul\0"]
    files = file_names(names)
    write_files(tmp_path, {file: name.encode() for name, file in files.items()})
    assert files["plain-1.x"] == "plain-1.x.npy"
    assert len({file.lower() for file in files.values()}) == len(names)
    assert sorted(path.read_bytes().decode() for path in tmp_path.iterdir()) == sorted(names)


@pytest.mark.parametrize("name", ["../escaped", "{tmp}/escaped", "link/escaped", "a/../../escaped", "", ".", "a\0"])
def test_nothing_is_written_outside_the_folder(tmp_path, name):
    out = tmp_path / "out"
    out.mkdir()
    (out / "link").symlink_to(tmp_path)
    with pytest.raises(Refusal, match="does not name a file inside"):
        write_files(out, {"first": b"", name.format(tmp=tmp_path): b""})
    assert [path.name for path in (*tmp_path.iterdir(), *out.iterdir())] == ["out", "link"]


@pytest.mark.parametrize("names", [("a", "./a"), ("a", "a/b")])
def test_two_outputs_cannot_share_a_place(tmp_path, names):
    with pytest.raises(Refusal, match="a file of their own"):
        write_files(tmp_path, dict.fromkeys(names, b""))


def test_a_full_disk_leaves_what_was_there(tmp_path, monkeypatch):
    def fail(path, values):
        path.write_bytes(b"half")
        raise OSError(28, "No space left on device")

    monkeypatch.setattr(output, "write_npy", fail)
    (tmp_path / "a").write_bytes(b"old")
    with pytest.raises(Refusal, match="No space left"):
        write_files(tmp_path, {"a": b"new", "b": np.zeros(1)})
    assert {path.name: path.read_bytes() for path in tmp_path.iterdir()} == {"a": b"old"}
