"""Arm's own test runner and Python binding, beside the drop-in."""

import re
import shlex
import subprocess
import sys

import numpy as np

from tosa_spec import Builder, reference_model, vectors
from tosa_spec.files import dumps


def first(operator, kind, **types):
    rows = (vector for vector in vectors.generate([operator], kinds=[kind]) if vector.target.level.name == "8k")
    return next(vector for vector in rows if all(vector.row.types[key].name == name for key, name in types.items()))


def test_arms_runner_takes_it_as_the_reference_model(arm, tmp_path):
    tests = [
        first("add", "values", in_out_t="int32"),
        first("tanh", "values", in_out_t="fp16"),
        first("matmul", "dot-product", in_t="fp32"),
        vectors.example("pad.negative-padding").vector,
    ]
    for index, vector in enumerate(tests):
        vector.write(tmp_path / "tests" / str(index))
    program = tmp_path / "tosa-spec-model"
    call = shlex.join([sys.executable, "-c", "from tosa_spec.cli.model import main; raise SystemExit(main())"])
    program.write_text(f'#!/bin/sh\nexec {call} "$@"\n')
    program.chmod(0o755)
    done = arm.call("tosa_verif_run_tests", "-r", "-t", tmp_path / "tests", "--ref-model-path", program, cwd=tmp_path)
    totals = re.search(r"refmodel_sut_run\): (.*)", done.stdout)
    assert totals[1].startswith("3 expected_pass, 1 expected_failure, 0 unexpected_pass, 0 unexpected_f"), done.stdout


def test_the_binding_gives_the_same_arrays_as_arms(arm, tmp_path):
    builder = Builder()
    x, bits = builder.input("x", "fp32", (2, 2)), builder.input("bits", "bf16", (2,))
    casts = [builder.cast(x, out_t=type) for type in ("int8", "fp16", "bf16", "fp8e4m3", "fp8e5m2")]
    graph = dumps(builder.build(*casts, builder.greater(x, x), builder.cast(bits, out_t="fp32")))
    inputs = [np.float32([[1, -2], [3, 4]]), np.uint16([0x3F80, 0xC000])]
    (tmp_path / "graph.tosa").write_bytes(graph)
    np.savez(tmp_path / "inputs.npz", *inputs)
    script = (
        "import numpy as np; from tosa_tools.tosa_reference_model import run\n"
        "outputs, status = run(open('graph.tosa', 'rb').read(), list(np.load('inputs.npz').values()))\n"
        "print(status.name, [(x.dtype.str, x.shape, x.tobytes()) for x in outputs])"
    )
    theirs = subprocess.run([arm.python, "-c", script], cwd=tmp_path, capture_output=True, text=True, check=True)
    outputs, status = reference_model.run(graph, inputs)
    assert theirs.stdout.splitlines()[-1] == f"{status.name} {[(x.dtype.str, x.shape, x.tobytes()) for x in outputs]}"
