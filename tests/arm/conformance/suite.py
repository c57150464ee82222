"""Generate the suite an operator at a time, so that a sample pays only for what it uses."""

import hashlib
import json
import os
import random
import shutil
import subprocess
import tempfile
from dataclasses import dataclass, replace
from itertools import chain, zip_longest
from pathlib import Path

from tests.arm.tools import CACHE, RELEASE

VERSION = "1.0.2"


class GeneratorFailed(Exception):
    pass


@dataclass(frozen=True)
class Part:
    """Some or all of one operator's tests. `config` is the generator's configuration, cut down to them."""

    operator: str
    config: dict
    seed: int | None

    def tests(self, arm):
        """The test folders, which are kept for later runs. Most have no tensors yet, only a recipe for them."""
        key = hashlib.sha256(json.dumps([self.config, self.seed]).encode()).hexdigest()[:12]
        folder = CACHE / f"conformance-{RELEASE}-{VERSION}" / f"{self.operator}-{key}"
        if not folder.exists():
            folder.parent.mkdir(exist_ok=True)
            with tempfile.TemporaryDirectory(dir=folder.parent) as work:
                shutil.move(self._generate(arm, Path(work)), folder)
        return sorted(desc.parent for desc in folder.rglob("desc.json"))

    def without_errors(self):
        """The same but for the ERROR_IF tests."""
        recipe = self.config[self.operator]
        groups = {name: group | {"no_negative_tests": "true"} for name, group in recipe["generation"].items()}
        return replace(self, config=self.config | {self.operator: recipe | {"generation": groups}})

    def _generate(self, arm, work):
        config = work / "config.json"
        config.write_text(json.dumps(self.config))
        options = {
            "--cts-config": config,
            "--op": self.operator,
            "--tosa-version": VERSION,
            "--extension": "all",
            "--output-type": "binary",
            "--output-directory": "tests",
            "--ref-model-path": arm.program("tosa_reference_model"),
            "--generate-lib-path": data_library(arm),
            "--schema-path": arm.schema,
            "--flatc-path": arm.program("flatc"),
        } | ({} if self.seed is None else {"--seed": self.seed})
        lazy = (
            ["--lazy-data-generation"] if "lazy_data_gen" in self.config[self.operator].get("support_for", ()) else []
        )
        path = os.pathsep.join([str(arm.python.parent), os.environ["PATH"]])  # it calls its sister scripts by name
        arguments = *chain(*options.items()), *lazy
        done = arm.call("tosa_verif_conformance_generator", *arguments, cwd=work, env=os.environ | {"PATH": path})
        if done.returncode:
            lines = (done.stdout + done.stderr).splitlines()
            raise GeneratorFailed(next((line for line in reversed(lines) if "Error" in line), lines[-1])[:300])
        return work / "tests"


def data_library(arm):
    return next(arm.package.rglob("libtosa_reference_generate_lib.*"))


def copies_with_inputs(arm, tests, folder):
    """Copy tests into a folder, and make there the input tensors for which they hold only a recipe."""
    copies = [shutil.copytree(test, Path(folder, test.name)) for test in tests]
    subprocess.run([arm.python, Path(__file__).with_name("inputs.py"), data_library(arm), *copies], check=True)
    return copies


def parts(arm, seed, groups=None):
    """A Part for each operator that has tests. Arm groups them by type; `groups` keeps only so many of each."""
    config = json.loads((arm.package / "conformance" / "cts-config_v1.0.json").read_text())
    header = {key: value for key, value in config.items() if not isinstance(value, dict)}
    found = {}
    for operator in sorted(config.keys() - header.keys()):
        recipe = config[operator]
        names = [name for name, group in recipe["generation"].items() if _in_version(recipe) and _in_version(group)]
        if groups is not None and groups < len(names):
            names = random.Random(f"{operator} {seed}").sample(names, groups)
        if names:
            chosen = {name: recipe["generation"][name] for name in names}
            found[operator] = Part(operator, header | {operator: recipe | {"generation": chosen}}, seed)
    return found


def _in_version(entry):
    # Versions have one digit in each place, and so compare as text.
    return entry.get("from_version", VERSION).lstrip("v") <= VERSION <= entry.get("to_version", VERSION).lstrip("v")


def evenly(by_operator, count):
    """So many tests, taken at random from each operator in turn."""
    shuffled = [random.Random(0).sample(tests, len(tests)) for tests in by_operator]
    return sorted([test for turn in zip_longest(*shuffled) for test in turn if test][:count])
