"""The test folders of a run: finding them, and keeping them as they were found."""

import os
from collections.abc import Iterable, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import Folder, find_folders
from tosa_spec.serialization.output import prepare


@dataclass(frozen=True)
class Case:
    name: str  # the folder, relative to the path under which it was found
    path: Path
    stamps: frozenset[tuple[Path, int, int]]  # of its files, when it was found

    @classmethod
    def at(cls, name: str, path: Path) -> "Case":
        stamps = set()
        with suppress(Refusal):  # the test will fail with it
            for file in Folder.read(path).sources:
                with suppress(OSError):
                    stamps.add((file, (stat := file.stat()).st_size, stat.st_mtime_ns))
        return cls(name, path, frozenset(stamps))

    def check_unchanged(self) -> None:
        if changed := self.stamps ^ Case.at(self.name, self.path).stamps:
            raise Refusal(f"{min(changed)[0]} has changed since the run began, so the test cannot be trusted")


def find_cases(paths: Iterable[Path], out: Path | None = None, reports: Iterable[Path] = ()) -> list[Case]:
    """Every test folder below each path. The outputs and the reports must have a place, outside all of them."""
    found: dict[Path, tuple[str, Path]] = {}
    for path in paths:
        folders = find_folders(path)
        if not folders:
            raise Refusal(f"{path}: {'no desc.json at or below it' if path.exists() else 'No such file or directory'}")
        for folder in folders:
            name = folder.relative_to(path if path.is_dir() else folder).as_posix()
            found.setdefault(folder.resolve(), (name, folder))
    if len({name for name, _ in found.values()}) < len(found):
        common = os.path.commonpath(list(found))
        found = {real: (real.relative_to(common).as_posix(), folder) for real, (_, folder) in found.items()}
    reports = list(reports)
    for path in [*reports, *(out / name for name, _ in found.values() if out)]:
        destination = path.resolve()
        if inside := next((folder for folder in (destination, *destination.parents) if folder in found), None):
            raise Refusal(f"{path} is in the test folder {inside}, which is never written to")
    prepare(out, reports)
    return [Case.at(name, folder) for name, folder in found.values()]


def shard_of(cases: Sequence[Case], k: int, n: int) -> Sequence[Case]:
    """The k-th of n parts, from 1. Neighbours are alike in cost, so they are dealt out in turn."""
    if not 1 <= k <= n:
        raise Refusal(f"expected a shard K/N with K from 1 to N, found {k}/{n}")
    return cases[k - 1 :: n]
