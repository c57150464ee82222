"""A pass means that everything was judged, by a test that stayed as it was, of an implementation that works."""

import json
import os
import shlex
import shutil
import signal
import subprocess
import sys
import time
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest

from tests.vectors.test_runner import by_test, failures, script, suite, write_sum  # noqa: F401
from tosa_spec import Builder, Graph, Target, vectors
from tosa_spec.cli import main
from tosa_spec.serialization.folder import write_folder
from tosa_spec.vectors import Command, run_tests
from tosa_spec.vectors.suite import OWNERS
from tosa_spec.vectors.testing import controls

PYTHON = shlex.quote(sys.executable)


def reference(graph, inputs):
    return graph.run(inputs)


def edit(file, **changes):
    Path(file).write_text(json.dumps(json.loads(Path(file).read_text()) | changes))


def write_vectors(*ops, **filters):
    for vector in vectors.generate(ops, **filters):
        vector.write(Path("v", vector.name))


def passed(*arguments, **options):
    return [outcome.test for outcome in run_tests(*arguments, **options).outcomes if outcome.passed]


def test_an_empty_shard_fails(capsys):
    assert main(["test", "t", "--shard", "4/4"]) == 1
    assert capsys.readouterr().out == "no test was run\n"
    assert not run_tests("t", shard=(4, 4))


def test_a_skipped_test_is_neither_passed_nor_refused(capsys):
    edit("t/valid/expect.json", verdict="open")
    assert main(["test", "t/valid", "--command", by_test(), "--report", "r", "--junit", "j"]) == 1
    assert capsys.readouterr().out == "no test was run; 1 does not apply\n"
    line = json.loads(Path("r").read_text())
    assert (line["verdict"], line["passed"], "failure" in line) == ("skipped", False, False)
    assert [each.tag for each in ElementTree.parse("j").find("testsuite/testcase")] == ["skipped"]


@pytest.mark.parametrize("implementation", [None, reference])
def test_a_test_that_leaves_something_uncompared_fails(implementation):
    builder = Builder()
    x = builder.input("x", "int32", (2,))
    y, z = builder.add(x, x, name="y"), builder.sub(x, x, name="z")
    inputs = {"x": np.int32([1, 2])}
    write_folder("u/unseen", builder.build(y, z), inputs, desc={"ofm_name": ["y"], "ofm_file": ["y.npy"]})
    write_folder("u/no-ofm", builder.build(y), inputs, desc={"ofm_name": [], "ofm_file": []})
    write_folder("u/no-outputs", builder.build(), inputs)
    write_sum("u/key", [1, 2], Verdict="error")
    write_sum("u/rule", [1, 2], rule="add.overflow")
    write_sum("u/results", [1, 2], [2, 4], shape=(3,), verdict="error")
    write_sum("u/undescribed", [1, 2], verdict="valid")
    os.remove("u/undescribed/desc.json")
    write_sum("u/link", [1, 2])
    os.symlink("nowhere", "u/link/expected_0.npy")
    causes = {
        "unseen": "leaves out the output 'z'",
        "no-ofm": "leaves out the output 'y'",
        "no-outputs": "nothing to compare",
        "key": "unknown key 'Verdict'",
        "rule": "no finding for 'rule'",
        "results": "expected results mean nothing",
        "undescribed": "desc.json: No such file",
        "link": "expected_0.npy: No such file",
    }
    for name in (
        "expected_99.npy",
        "Expected_0.NPY",
        "expected_00.npy",
        "expected0.bin",
        "Expect.json",
        "expected.npz",
    ):
        write_sum(f"u/{name}", [1, 2])
        Path("u", name, name).touch()
        causes[name] = f"{name}: not understood"
    found = failures("u", implementation)
    assert {name: cause for name, cause in causes.items() if cause not in found.get(name, "")} == {}


def test_keys_that_describe_a_test_are_accepted_and_its_nodes_are_demanded():
    edit("t/error/expect.json", why="", notes={"by": "me"}, arm_model="agrees", nodes=["y"])
    assert failures("t") == {}
    edit("t/error/expect.json", nodes=["x"])
    assert "expected a finding at x" in failures("t")["error"]


def test_agreeing_with_a_wrong_expected_file_is_no_pass():
    shutil.copy("wrong.npy", "t/valid/expected_0.npy")
    assert "found 5, expected 4" in failures("t/valid", lambda graph, inputs: [[2, 5]])["."]


def test_the_expected_file_decides_what_the_specification_cannot_run():
    builder = Builder()
    (y,) = builder.custom([[1, 2]], operator_name="mine", domain_name="me", outputs=[("int32", [2])])
    write_folder("u", builder.build(y), {}, {y.name: np.int32([2, 4])})
    assert [run_tests("u", lambda *_, x=x: [[2, x]]).passed for x in (4, 5)] == [True, False]


def rejects(graph, inputs):
    return "error"


def crashes(graph, inputs):
    raise ImportError


@pytest.mark.parametrize("options", [{}, {"strict": True}, {"jobs": 2}, {"shard": (1, 3)}, {"shard": (2, 3)}])
@pytest.mark.parametrize(
    "broken",
    [
        f"{PYTHON} -S no_such_runner.py {{desc}} {{out}}",
        *map(script, ["exit 0", "exit 1", "exit 2", "kill -KILL $$"]),
        rejects,
        crashes,
    ],
)
def test_what_runs_nothing_passes_nothing(broken, options):
    assert passed("t", broken, **options) == passed(["t/error", "t/unpredictable"], broken, **options) == []


def test_a_pass_that_is_taken_back_is_shown_with_the_cause(capsys):
    assert main(["test", "t/error", "--command", script("echo no licence; exit 2"), "--out", "out"]) == 1
    assert "runs no valid test; on add/int32-control: expected valid, found error" in capsys.readouterr().out
    assert list(Path("out").iterdir()) == []


def test_a_valid_test_of_another_shard_is_proof_enough():
    assert passed("t", by_test(), shard=(1, 3)) == ["error"]


@pytest.mark.parametrize(
    ("tested", "supported", "profile"),
    [("conv2d", "CONV2D", "int"), ("mul", "MUL", "fp"), ("exp", "ADD", "int"), ("graph", "IDENTITY", "int")],
)
def test_an_implementation_of_one_operator_passes_errors_alone(tested, supported, profile):
    target = Target.of(profiles=profile)

    def partial(graph, inputs):
        result = graph.run(inputs, target)
        return result if result.findings or graph.main.nodes[-1].op == supported else "error"

    write_vectors(tested, kinds="error", target=target)
    assert run_tests("v", partial, target=target)


@pytest.mark.parametrize("owner", OWNERS)
def test_every_operator_has_valid_controls(owner):
    graph = vectors.generate(owner, kinds="error")[0].graph
    assert {control.result.verdict for control in controls(graph, Target())} == {"valid"}


@pytest.mark.parametrize(
    "crash",
    [
        f"{PYTHON} -Sc 'import no_such_module'",
        f"{PYTHON} -Sc 'import traceback as t, sys\ntry: 1 / 0\nexcept Exception: t.print_exc(); sys.exit(2)'",
        f"{PYTHON} -S no_such_kernel.py",
        "sh -c 'if then'",
        "printf 'panic: no\\n\\ngoroutine 1 [running]:\\n'; exit 2",
        "echo '==7==ERROR: AddressSanitizer: heap-buffer-overflow'; exit 1",
    ],
)
def test_a_crash_is_no_verdict_whatever_its_exit_code(crash):
    command = by_test(error=f"seq 9999; {crash}", unpredictable=crash)
    found = failures("t", command, strict=True)
    assert [name for name, why in found.items() if "no verdict: crashed" in why] == ["error", "unpredictable"]
    assert list(failures("t", command)) == ["error"]


def with_another_operator(graph, inputs):
    for node in graph.main.nodes:
        node.op = node.op.replace("ADD", "SUB")
    return Graph(graph.blocks).run(inputs).arrays


def with_other_data(graph, inputs):
    for data in [*inputs.values(), *(x.data for x in graph.main.tensors.values() if x.data is not None)]:
        data //= 2
    return Graph(graph.blocks).run(inputs).arrays


def with_other_variables(graph, inputs):
    graph.variables.update(a=np.zeros((5, 7), np.int8))
    return graph.run(inputs).arrays


@pytest.mark.parametrize(
    ("back_end", "name"),
    [
        (with_another_operator, "add/int32-broadcasts"),
        (with_other_data, "add/int32-broadcasts"),
        (with_other_data, "const/int8-values"),
        (with_other_variables, "variable/int8-values"),
    ],
)
def test_a_function_edits_only_its_own_copy(back_end, name):
    (vector,) = [vector for vector in vectors.generate(name.partition("/")[0]) if vector.name == name]
    with pytest.raises(AssertionError, match="expected"):
        vector.check(back_end(vector.graph, vector.inputs))
    for values in vector.expected.values():
        values[...] = 0
    vector.check(vector.expected)
    vector.write("v")
    for file in Path("v").glob("expected_*"):
        file.unlink()
    assert "no verdict" not in failures("v", back_end)["."]


def test_a_command_edits_only_its_own_copy():
    os.rename("t/valid/input_0.npy", "t/shared.npy")
    edit("t/valid/desc.json", ifm_file=["../shared.npy"])
    Path("t/valid/mine").write_text("right.npy")
    before = {file: file.read_bytes() for file in Path("t").rglob("*.*")}
    spoil = 'for f in "$1"/*.* "$1/../shared.npy"; do test -s "$f" && cp wrong.npy "$f" || exit 9; done'
    assert failures("t", by_test(valid=f'cp $(cat "$1/mine") "$2/output_0.npy"; {spoil}')) == {}
    assert before == {file: file.read_bytes() for file in Path("t").rglob("*.*")}


def test_a_test_that_changes_during_the_run_fails():
    command = by_test(error="cp t/unpredictable/expect.json t/valid; rm t/valid/expected_0.npy; exit 2")
    assert "has changed since the run began" in failures("t", command)["valid"]


@pytest.mark.parametrize("damaged", ["test.tosa", "expect.json", "input_0.npy"])
def test_no_earlier_output_is_left_and_no_other_file_is_removed(damaged):
    assert run_tests("t", out="out")
    for file in ("out/valid/mine.npy", "out/error/output_0.npy", "out/outside.npy"):
        Path(file).parent.mkdir(exist_ok=True)
        Path(file).touch()
    Path("t/valid", damaged).write_bytes(b"")
    edit("t/unpredictable/desc.json", ofm_file=["../outside.npy"])
    assert list(failures("t", out="out")) == ["valid"]
    assert sorted(file.name for file in Path("out").rglob("*.npy")) == ["mine.npy", "outside.npy"]


@pytest.mark.parametrize("mistake", [["nowhere"], ["t", "--command", "no-such-program {desc} {out}"]])
def test_a_refused_run_leaves_no_earlier_report(mistake):
    assert main(["test", "t", "--report", "r", "--junit", "j"]) == 0
    assert main(["test", *mistake, "--report", "r", "--junit", "j"]) == 3
    assert main(["test", *mistake, "--report", "right.npy"]) == 3
    assert [Path(name).exists() for name in ("r", "j", "right.npy")] == [False, False, True]


# An orphan, one without our environment, and a daemon in a session of its own.
HELPERS = (
    "(sleep 60 & echo $! >> pids); (env -i /bin/sleep 60 & echo $! >> pids); "
    f"""{PYTHON} -Sc 'import subprocess as s; print(s.Popen(["sleep", "60"], start_new_session=True).pid)' >> pids"""
)


def started():
    return list(map(int, Path("pids").read_text().split())) if Path("pids").exists() else []


def running():
    return [pid for pid in started() if psutil.pid_exists(pid) and psutil.Process(pid).status() != "zombie"]


@pytest.mark.parametrize("then", ["exit 2", "sleep 60"])
def test_a_commands_helpers_end_with_the_test(then):
    run_tests("t", Command(by_test(error=f"{HELPERS}; {then}"), timeout=2))
    assert len(started()) == 3 and running() == []


@pytest.mark.parametrize("jobs", [1, 2])
@pytest.mark.parametrize("send", [os.kill, os.killpg])
@pytest.mark.parametrize("number", [signal.SIGTERM, signal.SIGINT, signal.SIGHUP])
def test_a_command_and_its_helpers_end_with_the_run(number, send, jobs):
    assert main(["test", "t", "--report", "r"]) == 0
    command = script(f"{HELPERS}; echo $$ >> pids; exec sleep 60")
    arguments = ["test", "t", "--command", command, "--out", "out", "--report", "r", "-j", str(jobs)]
    with subprocess.Popen(
        [sys.executable, "-m", "tosa_spec", *arguments],
        start_new_session=True,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # a shell's background job ignores SIGINT
        stderr=subprocess.PIPE,
    ) as test:
        while len(started()) < 4 * jobs and test.poll() is None:
            time.sleep(0.02)
        send(test.pid, number)
        assert test.wait(20) == (130 if number == signal.SIGINT else -number)
        assert len(started()) == 4 * jobs and running() == []
        assert test.stderr.read() == b""
    assert list(Path("out").iterdir()) == [] and not Path("r").exists()


def test_an_earlier_result_in_the_folder_is_not_the_commands():
    np.save("t/valid/output_0.npy", np.load("t/valid/expected_0.npy"))
    assert not run_tests("t/valid", """sh -c 'cp "$0"/output_0.npy "$1"; true' {folder} {out}""")
    in_place = f"""sh -c '{PYTHON} -m tosa_spec run "$0" --out "$0" && mv "$0"/output_0.npy "$1"' {{folder}} {{out}}"""
    assert run_tests("t/valid", in_place) and Path("t/valid/output_0.npy").exists()


def test_a_folder_that_is_written_again_keeps_no_old_expectation():
    write_sum("u", [1, 2], [2, 4], verdict="valid")
    np.save("u/expected_1.npy", np.int32([0]))
    write_sum("u", [1, 3])
    assert run_tests("u") and not list(Path("u").glob("expected*"))


def test_variables_that_end_up_different_fail():
    def graph(step):
        builder = Builder()
        x = builder.input("x", "fp32", (1,))
        builder.variable(name="s", var_shape=[1], type="fp32")
        builder.variable_write(builder.add(x, [step]), name="s")
        return builder.build(builder.abs(x, name="y"))

    write_folder("u", graph(1), {"x": np.float32([5])}, desc={"variable_name": ["s"], "variable_file": ["s.npy"]})
    assert run_tests("u", lambda _, inputs: graph(1).run(inputs))
    assert "variable s: " in run_tests("u", lambda _, inputs: graph(2).run(inputs)).failures[0].failure
    writes = (
        "import sys, numpy as n; n.save(sys.argv[1] + '/s', n.float32([{}])); n.save(sys.argv[2] + '/output_0', [5])"
    )
    results = [run_tests("u", Command([sys.executable, "-c", writes.format(s), "{folder}", "{out}"])) for s in (6, 7)]
    assert list(map(bool, results)) == [True, False]


@pytest.mark.parametrize("send", [os.kill, os.killpg])
def test_a_command_ends_when_the_run_is_killed(send):
    arguments = ["test", "t", "--command", script("echo $$ >> pids; exec sleep 60")]
    with subprocess.Popen([sys.executable, "-m", "tosa_spec", *arguments], start_new_session=True) as test:
        while not started() and test.poll() is None:
            time.sleep(0.02)
        command = psutil.Process(*started())
        send(test.pid, signal.SIGKILL)
    psutil.wait_procs([command], 20)
    assert running() == []
