import pytest

from tests.serialization.samples import addition, plain
from tosa_spec import Refusal, files, load, save


@pytest.mark.parametrize("name", ["g.tosa", "g.JSON"])
def test_a_graph_is_known_by_its_content(tmp_path, name):
    save(addition(), str(tmp_path / name))
    renamed = (tmp_path / name).rename(tmp_path / "no extension")
    for source in (renamed, str(renamed), renamed.read_bytes(), bytearray(renamed.read_bytes())):
        assert plain(load(source)) == plain(addition())


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("g.tosa", b"", "the file is empty"),
        ("g.tosa", b"\x89PNG\r\n\x1a\n", "not a .tosa file"),
        ("g.json", b'{"version": ', "not JSON"),
        ("g.json", b'{\n"version": {},\n?}', "not JSON: .* on line 3"),
        ("g.json", b'{"name": 1}', "not a TOSA graph"),
        ("g.bin", b"\x89PNG\r\n\x1a\n", "not a graph in a known format"),
    ],
)
def test_a_refusal_names_the_file_and_the_cause(tmp_path, name, content, message):
    (tmp_path / name).write_bytes(content)
    with pytest.raises(Refusal, match=f"{name}: {message}"):
        load(tmp_path / name)


def test_an_unknown_extension_is_not_written(tmp_path):
    with pytest.raises(Refusal, match=r"cannot write a graph as \.onnx"):
        save(addition(), tmp_path / "g.onnx")
    assert not list(tmp_path.iterdir())


def test_a_missing_package_is_named(monkeypatch):
    monkeypatch.setattr(files, "FORMATS", [files.Format(".x", b"x", read=print, needs="absent")])
    with pytest.raises(Refusal, match=r"the package absent: pip install 'tosa-spec\[x\]'"):
        load(b"x")
