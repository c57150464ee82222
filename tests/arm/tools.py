"""Arm's tosa-tools, as an independent judge. It pins its own numpy, so it gets an environment of its own.

`python -m tests.arm.tools` installs it and prints the folder of its programs.
"""

import os
import subprocess
import sys
from dataclasses import dataclass
from pathlib import Path

from filelock import FileLock

RELEASE = "2026.11.0"
CACHE = Path(os.environ.get("ARM_TOOLS_CACHE") or Path.home() / ".cache" / "tosa-arm-tools")


@dataclass(frozen=True)
class ArmTools:
    environment: Path

    @property
    def python(self):
        return self.environment / "bin" / "python"

    @property
    def package(self):
        return next(self.environment.glob("lib/*/site-packages/tosa_tools"))

    @property
    def schema(self):
        return self.package / "bin" / "tosa.fbs"

    def program(self, name):
        """A compiled program, such as flatc, or one of the package's scripts."""
        compiled = self.package / "bin" / name
        return compiled if compiled.exists() else self.environment / "bin" / name

    def call(self, name, *arguments, **options):
        command = [self.program(name), *map(str, arguments)]
        return subprocess.run(command, capture_output=True, text=True, errors="replace", timeout=600, **options)

    def printed(self, name, *arguments, **options):
        """What a program prints, given that it succeeds."""
        done = self.call(name, *arguments, **options)
        assert done.returncode == 0, done.stderr[-2000:]
        return done.stdout.encode()

    def run_model(self, folder, out, *flags):
        """Run a test folder. The exit code is 0 for valid, 1 for unpredictable and 2 for error."""
        Path(out).mkdir(parents=True, exist_ok=True)
        files = ("--test_desc", Path(folder, "desc.json"), "--output_dir", out, "--operator_fbs", self.schema)
        # Where it can find gdb, the model spends seconds on a backtrace of every error.
        return self.call("tosa_reference_model", *files, *flags, env=os.environ | {"PATH": ""})

    def verify(self, folder, name, result, reference, with_bounds):
        """Judge one output's file against that of a precise run. The exit code is 0 if it complies."""
        files = {"imp": result, "ref": reference}
        if with_bounds:
            files["bnd"] = reference.with_name(f"bounds_{reference.name}")
        options = [f"--{role}_result_file={path}" for role, path in files.items()]
        return self.call("tosa_verify", f"--test_desc={folder / 'desc.json'}", f"--ofm_name={name}", *options)


def install():
    tools = ArmTools(CACHE / f"venv-{RELEASE}")
    marker = tools.environment / "installed"
    CACHE.mkdir(parents=True, exist_ok=True)
    with FileLock(CACHE / "install.lock"):
        if not marker.exists():
            subprocess.run([sys.executable, "-m", "venv", "--clear", tools.environment], check=True)
            pip = [tools.python, "-m", "pip", "install", "--quiet", "--only-binary=tosa-tools"]
            subprocess.run([*pip, f"tosa-tools=={RELEASE}"], check=True, stdout=sys.stderr)
            marker.touch()
    return tools


if __name__ == "__main__":
    print(install().package / "bin")
