"""Writing results: whole or not at all, and never outside their folder."""

import hashlib
import os
import re
from collections.abc import Iterable, Mapping
from contextlib import suppress
from pathlib import Path
from tempfile import TemporaryDirectory, TemporaryFile
from urllib.parse import quote

from tosa_spec.numerics import Array
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.naming import naming
from tosa_spec.serialization.npy import write_npy

_LONGEST_NAME = 200  # file systems allow 255 bytes


def file_names(tensors: Iterable[str]) -> dict[str, str]:
    """A file name of its own for each tensor: `a/b` becomes `a%2Fb.npy`."""
    files, taken = {}, set()
    for tensor in dict.fromkeys(tensors):
        stem = quote(tensor, safe="")
        # Some file systems do not tell upper case from lower.
        if not 0 < len(stem) <= _LONGEST_NAME or stem.lower() in taken:
            stem = f"{stem[:_LONGEST_NAME]}+{hashlib.sha256(tensor.encode()).hexdigest()[:12]}"
        taken.add(stem.lower())
        files[tensor] = f"{stem}.npy"
    return files


def write_files(folder: Path | str, files: Mapping[str, bytes | Array], keep: Iterable[Path] = ()) -> None:
    """Write bytes as they are and arrays as .npy. No file appears until all are complete, and none replaces `keep`."""
    folder = Path(folder)
    with naming(folder):
        root = Path(os.path.realpath(folder))
        kept = {Path(os.path.realpath(path)) for path in keep}
        targets = [_target(root, name, kept) for name in files]
        folders = {parent for target in targets for parent in target.parents}
        if len(set(targets) - folders) < len(targets):
            raise Refusal(f"the outputs do not each have a file of their own: {', '.join(files)}")
        for parent in {root, *(target.parent for target in targets)}:
            parent.mkdir(parents=True, exist_ok=True)
        with TemporaryDirectory(prefix=".partial-", dir=root) as staging:
            staged = [Path(staging, str(index)) for index in range(len(files))]
            for path, content in zip(staged, files.values(), strict=True):
                if isinstance(content, bytes):
                    path.write_bytes(content)
                else:
                    write_npy(path, content)
            for path, target in zip(staged, targets, strict=True):
                path.replace(target)


def write_file(path: Path | str, content: bytes | Array, keep: Iterable[Path] = ()) -> None:
    """Write one file, at a path that the user chose. That may be a pipe or a device, such as /dev/stdout."""
    if isinstance(content, bytes) and _is_stream(path):
        Path(path).write_bytes(content)
        return
    target = Path(os.path.realpath(path))
    write_files(target.parent, {target.name: content}, keep)


def files_named_for(folder: Path | str, tensors: Iterable[str]) -> list[str]:
    """The files in a folder that `file_names` could have given these tensors. A last `@` stands for every turn."""
    stems = {quote(tensor, safe="")[:_LONGEST_NAME] for tensor in tensors}
    spelled = {file.name: re.sub(r"\+[0-9a-f]{12}$", "", file.stem) for file in Path(folder).glob("*.npy")}
    return [file for file, stem in spelled.items() if not stems.isdisjoint([stem, re.sub(r"(?<=%40)\d+$", "", stem)])]


def remove_files(folder: Path | str, files: Iterable[str], keep: Iterable[Path] = ()) -> None:
    """Remove an earlier run's results. What `write_files` would refuse to replace stays, as does a link's target."""
    with naming(folder):
        root = Path(os.path.realpath(folder))
        kept = {Path(os.path.realpath(path)) for path in keep}
        for name in files:
            with suppress(Refusal, FileNotFoundError, NotADirectoryError):
                _target(root, name, kept)
                (root / name).unlink()


def prepare(folder: Path | None, files: Iterable[Path] = ()) -> None:
    """Make the folders for a long job's results, so that one which cannot be written to is refused before the work."""
    places = {file: Path(os.path.realpath(file)).parent for file in files if not _is_stream(file)}
    for path, place in (places | ({folder: folder} if folder else {})).items():
        with naming(path):
            if not place.exists():
                place.mkdir(parents=True, exist_ok=True)
            TemporaryFile(dir=place).close()


def _is_stream(path: Path | str) -> bool:
    return Path(path).is_char_device() or Path(path).is_fifo()


def _target(root: Path, name: str, kept: set[Path]) -> Path:
    target = root if "\0" in name else Path(os.path.realpath(root / name))
    if root not in target.parents:
        raise Refusal(f"{name!r} does not name a file inside this folder")
    if target in kept:
        raise Refusal(f"{name!r} is one of the files being read, and would be overwritten")
    if target.exists() and not target.is_file():
        raise Refusal(f"{name!r} is already there, and is not a regular file")
    return target
