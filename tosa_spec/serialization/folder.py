"""Test folders: Arm's desc.json with a graph and its inputs, and our expect.json with the expected results."""

import json
import os
import re
import shutil
from collections.abc import Iterable, Mapping
from dataclasses import dataclass, replace
from pathlib import Path
from typing import Any

from tosa_spec.graph import Graph
from tosa_spec.numerics import Array
from tosa_spec.pseudocode.rules import Verdict
from tosa_spec.pseudocode.target import DEFAULT_TARGET, PROFILES, Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.npy import read_npy
from tosa_spec.serialization.output import remove_files, write_files
from tosa_spec.serialization.tosa import write_binary

DESC, EXPECT = "desc.json", "expect.json"
OPEN = "open"  # in place of a verdict, where the specification gives no one answer
# The first six are demands. The others describe the test.
EXPECT_KEYS = (
    "verdict", "rule", "nodes", "level", "profile", "without",
    "why", "notes", "arm_model", "operator", "kind", "seed", "also", "inside",
)  # fmt: skip

_LIKE_AN_EXPECTATION = re.compile(r".*expect.*\.(np[yz]|json)|expect(ed)?([-_ .]?\d.*)?", re.IGNORECASE)


@dataclass(frozen=True)
class Folder:
    desc_file: Path
    desc: Mapping[str, Any]
    expect: Mapping[str, Any]  # empty without an expect.json
    graph_file: Path
    input_files: Mapping[str, Path]
    output_files: Mapping[str, str]  # relative to wherever the outputs are written

    @classmethod
    def read(cls, path: Path | str, overrides: Mapping[str, Any] | None = None, home: Path | None = None) -> "Folder":
        """`path` is the folder or its desc.json. `home` holds the graph and the inputs, if the folder does not."""
        folder = cls.described(path, overrides, home)
        with naming(expect_file := folder.path / EXPECT):
            return replace(folder, expect=_read_expectation(expect_file)) if os.path.lexists(expect_file) else folder

    @classmethod
    def described(
        cls, path: Path | str, overrides: Mapping[str, Any] | None = None, home: Path | None = None
    ) -> "Folder":
        """As `read`, without what the test expects."""
        desc_file = Path(path, DESC) if os.path.isdir(path) else Path(path)
        with naming(desc_file):
            return cls.of(desc_file, _read_object(desc_file) | dict(overrides or {}), home)

    @classmethod
    def of(cls, desc_file: Path, desc: Mapping[str, Any], home: Path | None = None) -> "Folder":
        if not isinstance(desc.get("tosa_file"), str) or "\0" in desc["tosa_file"]:
            raise Refusal(f"expected the graph's file name in tosa_file, found {desc.get('tosa_file')!r}")
        if not isinstance(desc.get("expected_failure", False), bool):
            raise Refusal(f"expected true or false in expected_failure, found {desc['expected_failure']!r}")
        inputs, outputs = named_files(desc, "ifm"), named_files(desc, "ofm")
        if len({os.path.normpath(file) for file in outputs.values()}) < len(outputs):
            raise Refusal(f"two outputs share a file in ofm_file: {desc['ofm_file']}")
        home = home or desc_file.parent
        input_files = {name: home / file for name, file in inputs.items()}
        return cls(desc_file, desc, {}, home / desc["tosa_file"], input_files, outputs)

    @property
    def path(self) -> Path:
        return self.desc_file.parent

    @property
    def sources(self) -> list[Path]:
        """The files that make up the test."""
        own = [self.desc_file, self.path / EXPECT, self.graph_file]
        return [*own, *self.input_files.values(), *self.expected_files.values()]

    @property
    def expected_files(self) -> dict[str, Path]:
        return {name: self.path / f"expected_{index}.npy" for index, name in enumerate(self.output_files)}

    @property
    def variable_files(self) -> dict[str, Path]:
        """Where a run leaves each variable's final value."""
        return {name: self.path / file for name, file in named_files(self.desc, "variable").items()}

    def target(self, base: Target = DEFAULT_TARGET) -> Target:
        """`base`, at the level that the test asks for and without what it does without."""
        expect = self.expect
        own = Target.of(
            expect.get("level", base.level.name), expect.get("profile", PROFILES), expect.get("without", ())
        )
        return Target(own.level if "level" in expect else base.level, base.features & own.features)

    def check_names(self, graph: Graph) -> None:
        with naming(self.desc_file):
            check_names(self.input_files, graph.main.inputs, "input")
            check_names(self.output_files, graph.main.outputs, "output")

    def read_inputs(self, graph: Graph) -> dict[str, Array]:
        self.check_names(graph)
        return read_tensors(graph, self.input_files)

    def read_outputs(self, graph: Graph, folder: Path | str) -> dict[str, Array]:
        """The outputs that a run has written to `folder`."""
        return read_tensors(graph, {name: Path(folder, file) for name, file in self.output_files.items()})

    def read_expected(self, graph: Graph) -> dict[str, Array]:
        """Those outputs for which the folder holds a result. A file that would go uncompared is refused."""
        present = set(self.path.iterdir())
        for file in sorted(present.difference(self.sources, map(self.path.joinpath, self.output_files.values()))):
            if _LIKE_AN_EXPECTATION.fullmatch(file.name) and not (file / DESC).exists():
                known = ", ".join([EXPECT, *(each.name for each in self.expected_files.values())])
                raise Refusal(f"{file}: not understood; what this test expects can only be in {known}")
        return read_tensors(graph, {name: file for name, file in self.expected_files.items() if file in present})

    def copy(self, root: Path) -> "Folder":
        """The test at the same path below `root`, so that its relative paths hold, but without earlier results."""

        def moved(path: Path) -> Path:
            return root.joinpath(*Path(os.path.abspath(path)).parts[1:])

        results = {*map(self.path.joinpath, self.output_files.values()), *self.variable_files.values()}
        others = set(self.path.iterdir())
        for file in filter(Path.is_file, others - results | set(self.sources)):
            moved(file).parent.mkdir(parents=True, exist_ok=True)
            shutil.copyfile(file, moved(file))
        for folder in filter(Path.is_dir, others):
            if not moved(folder).exists() and not any(file.is_relative_to(folder) for file in results):
                moved(folder).symlink_to(folder.absolute())
        return Folder.of(moved(self.desc_file), self.desc)


def read_tensors(graph: Graph, files: Mapping[str, Path]) -> dict[str, Array]:
    """Each file in the type of the main graph's tensor that it is named for."""
    types = {name: info.type for name, info in graph.main.tensors.items() if name in files}
    return {name: read_npy(file, types.get(name), unsigned=name in graph.unsigned) for name, file in files.items()}


def check_names(names: Iterable[str], known: list[str], what: str) -> None:
    if unknown := set(names) - set(known):
        expected = f"expected one of {', '.join(map(repr, known))}" if known else f"the graph has no {what}s"
        raise Refusal(f"unknown {what} {min(unknown)!r}; {expected}")


def _read_object(path: Path) -> dict[str, Any]:
    try:
        found = json.loads(path.read_bytes())
    except (ValueError, RecursionError) as error:
        raise Refusal(f"not JSON: {error}") from None
    if not isinstance(found, dict):
        raise Refusal(f"expected a JSON object, found {found!r:.60}")
    return found


def _texts(found: Mapping[str, Any], key: str) -> list[str]:
    value = found.get(key, [])
    if not isinstance(value, list) or not all(isinstance(text, str) and "\0" not in text for text in value):
        raise Refusal(f"expected a list of names in {key}, found {value!r:.60}")
    return value


def named_files(desc: Mapping[str, Any], side: str) -> dict[str, str]:
    names, files = _texts(desc, f"{side}_name"), _texts(desc, f"{side}_file")
    if len(names) != len(files):
        raise Refusal(f"{side}_name has {len(names)} entries and {side}_file has {len(files)}")
    found = dict(zip(names, files, strict=True))
    if twice := [name for name, file in zip(names, files, strict=True) if found[name] != file]:
        raise Refusal(f"{side}_name lists {twice[0]!r} twice, with different files")
    return found


def _read_expectation(path: Path) -> dict[str, Any]:
    expect = _read_object(path)
    check_names(expect, list(EXPECT_KEYS), "key")
    if expect.get("verdict", "valid") not in [*Verdict, OPEN]:
        raise Refusal(f"expected one of {', '.join(Verdict)} as the verdict, found {expect['verdict']!r:.60}")
    for key in ("level", "rule"):
        if not isinstance(expect.get(key, ""), str):
            raise Refusal(f"expected a name in {key}, found {expect[key]!r:.60}")
    for key in expect.keys() & {"profile", "without", "nodes"}:
        expect[key] = [expect[key]] if isinstance(expect[key], str) else _texts(expect, key)
    Target.of(expect.get("level", "8k"), expect.get("profile", PROFILES), expect.get("without", ()))
    return expect


def is_test(path: Path) -> bool:
    """Whether a path names a test rather than a graph. A test's description need not be called desc.json."""
    if path.is_dir() or path.name == DESC:
        return True
    small_json = path.suffix == ".json" and path.is_file() and path.stat().st_size < 2**20
    return small_json and bool(re.search(rb'"tosa_file"\s*:', path.read_bytes().replace(b"\0", b"")))


def find_folders(root: Path | str) -> list[Path]:
    """Every test folder at or below `root`, links included, in order. `root` may also be one test's desc.json."""
    root = Path(root)
    if root.name == DESC and root.is_file():
        return [root.parent]
    found: list[Path] = []
    seen: set[Path] = set()
    linked = [root] if root.is_dir() else []
    for top in linked:  # links come last, so that a folder which is also there in person keeps its own name
        for folder, below, files in os.walk(top, onerror=_unreadable):
            if (real := Path(folder).resolve()) in seen:
                below.clear()
                continue
            seen.add(real)
            below.sort()
            linked += filter(Path.is_symlink, (Path(folder, name) for name in below))
            if DESC in files or EXPECT in files:  # a test that has lost its description must not go unseen
                found.append(Path(folder))
    return sorted(found)


def _unreadable(error: OSError) -> None:
    raise Refusal(f"{error.filename}: {error.strerror}, so any tests in it cannot be found")


def write_folder(
    path: Path | str,
    graph: Graph,
    inputs: Mapping[str, Array],
    expected: Mapping[str, Array] | None = None,
    expect: Mapping[str, Any] | None = None,
    desc: Mapping[str, Any] | None = None,
) -> None:
    """Write a test folder. Arrays are in their tensors' dtypes, and `desc` holds further keys for desc.json."""
    outputs = list(dict.fromkeys(graph.main.outputs))
    own = {
        "tosa_file": "test.tosa",
        "ifm_name": list(inputs),
        "ifm_file": [f"input_{index}.npy" for index in range(len(inputs))],
        "ofm_name": outputs,
        "ofm_file": [f"output_{index}.npy" for index in range(len(outputs))],
        "expected_failure": bool(expect and expect.get("verdict") == Verdict.ERROR),
    }
    described: dict[str, Any] = own | dict(desc or {})
    files: dict[str, bytes | Array] = {described["tosa_file"]: write_binary(graph)}
    files |= zip(described["ifm_file"], inputs.values(), strict=True)
    files |= {
        f"expected_{index}.npy": expected[name] for index, name in enumerate(outputs) if expected and name in expected
    }
    if expect:
        files[EXPECT] = _json(expect)
    write_files(path, files | {DESC: _json(described)})
    earlier = [file.name for file in Path(path).iterdir() if re.fullmatch(r"expected_\d+\.npy|expect\.json", file.name)]
    remove_files(path, set(earlier) - files.keys())


def _json(value: Mapping[str, Any]) -> bytes:
    return (json.dumps(value, indent=2, ensure_ascii=False) + "\n").encode()
