"""Time one graph through each interface, in turns with Arm's reference model."""

import subprocess
import sys
import time
import tracemalloc
from math import isnan, nan
from pathlib import Path
from statistics import median

import numpy as np

import tosa_spec as tosa
from tosa_spec.serialization.folder import write_folder

# Both programs leave threads spinning for a moment after their work, which would slow whichever comes next.
SETTLE = 0.6


def seconds(function, *arguments, **keywords):
    began = time.perf_counter()
    function(*arguments, **keywords)
    return time.perf_counter() - began


def peak_bytes(function):
    tracemalloc.start()
    try:
        function()
        return tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()


def command_seconds(*command):
    return seconds(subprocess.run, command, check=True, capture_output=True)


def our_command(*arguments):
    return command_seconds(Path(sys.executable).with_name("tosa-spec"), *arguments)


class Race:
    def __init__(self, arm, folder):
        self.arm, self.folder, self.timer = arm, Path(folder), None

    def enter(self, graph, inputs):
        """Make this the graph that is timed."""
        self.inputs = inputs
        write_folder(self.folder, graph, dict(zip(graph.main.inputs, inputs, strict=True)))
        self.graph = tosa.load(self.folder / "test.tosa")
        self.result = self.graph.run(inputs)
        assert self.result.verdict == "valid", self.result

    def run(self):
        return seconds(self.graph.run, self.inputs)

    def load_and_run(self):
        return seconds(lambda: tosa.load(self.folder / "test.tosa").run(self.inputs))

    def command(self):
        return our_command("run", self.folder, "--out", self.folder / "ours")

    def arm_command(self):
        began = time.perf_counter()
        failed = self.arm.run_model(self.folder, self.folder / "theirs").returncode
        return nan if failed else time.perf_counter() - began

    def arm_run(self):
        """NaN if Arm's Python API cannot run the graph. It parses the graph on every call."""
        if self.timer is None or self.timer.poll() is not None:
            command = [self.arm.python, Path(__file__).with_name("arm_timer.py")]
            pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "stderr": subprocess.DEVNULL}
            self.timer = subprocess.Popen(command, text=True, errors="replace", **pipes)
        print(self.folder, file=self.timer.stdin, flush=True)
        for line in self.timer.stdout:
            if line.startswith("seconds "):
                return float(line.split()[1])
        self.timer.wait()
        return nan

    def require_same_result(self):
        ours, theirs = next(iter(self.result.outputs.values())).data, np.load(self.folder / "arm.npy")
        allowed = 1e-4 * abs(theirs).max() if theirs.dtype.kind == "f" else 0
        assert abs(ours.astype(float) - theirs).max() <= allowed, "the results differ"


def medians(timers, rounds, pause=0.0):
    """The median of each timer, called in turns."""
    times = [[] for _ in timers]
    for _ in range(rounds):
        for timer, own in zip(timers, times, strict=True):
            time.sleep(pause)
            own.append(nan if own and isnan(own[0]) else timer())
    return [median(own) for own in times]
