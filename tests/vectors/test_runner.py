"""`tosa-spec test` and `run_tests`, on implementations that go wrong in known ways."""

import json
import os
import shlex
import signal
import sys
from pathlib import Path
from xml.etree import ElementTree

import numpy as np
import psutil
import pytest
from threadpoolctl import threadpool_info, threadpool_limits

from tosa_spec import Builder, Refusal, Target, ops
from tosa_spec.cli import main
from tosa_spec.runner.implementations import Command
from tosa_spec.runner.workers import in_parallel
from tosa_spec.serialization.folder import write_folder
from tosa_spec.vectors import run_tests

RIGHT = 'cp right.npy "$2/output_0.npy"'


def write_sum(path, x, expected=None, shape=(2,), **expect):
    builder = Builder()
    input = builder.input("x", "int32", (2,))
    graph = builder.build(builder.add(input, input, name="y", outputs=[("int32", shape)]))
    write_folder(path, graph, {"x": np.int32(x)}, expected and {"y": np.int32(expected)}, expect)


def write_exp(path, expected=True):
    builder, x = Builder(), np.float32([0.25, 1.0])
    graph = builder.build(builder.exp(builder.input("x", "fp32", (2,)), name="y"))
    write_folder(path, graph, {"x": x}, {"y": ops.exp(x).values} if expected else None, {"verdict": "valid"})


@pytest.fixture(autouse=True)
def suite(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    write_sum("t/valid", [1, 2], [2, 4], verdict="valid")
    write_sum("t/error", [1, 2], shape=(3,), verdict="error", rule="add.output-shape")
    write_sum("t/unpredictable", [1, 2**30], verdict="unpredictable", rule="add.overflow")
    np.save("right.npy", np.int32([2, 4]))
    np.save("wrong.npy", np.int32([2, 5]))


def script(text):
    """A command that runs a shell script, with the test's folder as $1 and the outputs' as $2."""
    return f"sh -c {shlex.quote(text)} sh {{folder}} {{out}}"


def by_test(valid=RIGHT, error="exit 2", unpredictable="exit 1"):
    cases = {"valid": valid, "error": error, "unpredictable": unpredictable, "works": RIGHT}
    return script(f'case "$1" in {" ".join(f"*/{name}) {does};;" for name, does in cases.items())} *) exit 9;; esac')


def failures(*arguments, **options):
    return {outcome.test: outcome.failure for outcome in run_tests(*arguments, **options).failures}


def test_the_specification_passes_and_reports(capsys):
    assert main(["test", "t", "--out", "out", "--report", "report.jsonl", "-j", "2"]) == 0
    assert capsys.readouterr().out == "3 of 3 passed\n"
    lines = [json.loads(line) for line in Path("report.jsonl").read_text().splitlines()]
    assert [(line["test"], line["verdict"], line["passed"]) for line in lines] == [
        (verdict, verdict, True) for verdict in ("error", "unpredictable", "valid")
    ]
    assert lines[0]["findings"][0]["rule"] == "add.output-shape"
    assert np.load("out/valid/output_0.npy").tolist() == [2, 4]


def test_the_specification_fails_a_test_that_expects_something_else():
    write_sum("bad/result", [1, 2], [2, 5])
    write_sum("bad/verdict", [1, 2], verdict="error")
    write_sum("bad/rule", [1, 2], shape=(3,), verdict="error", rule="add.rank")
    write_sum("bad/damaged", [1, 2])
    Path("bad/damaged/test.tosa").write_bytes(b"")
    found = failures("bad")
    assert "found 5, expected 4" in found["result"]
    assert found["verdict"] == "expected error, found valid"
    assert found["rule"].startswith("expected error (add.rank), found error: add.output-shape")
    assert "the file is empty" in found["damaged"]


def test_a_correct_program_passes_even_strictly():
    assert failures("t", by_test(), strict=True, jobs=2) == {}


@pytest.mark.parametrize(
    ("behaviour", "test", "message"),
    [
        ({"valid": 'cp wrong.npy "$2/output_0.npy"'}, "valid", "found 5, expected 4"),
        ({"valid": "true"}, "valid", "no output named y: {out}/output_0.npy: No such file"),
        ({"valid": 'echo junk > "$2/output_0.npy"'}, "valid", "not an .npy file"),
        (
            {"valid": "echo no such kernel; exit 2"},
            "valid",
            "expected valid, found error: exit code 2\n  no such kernel",
        ),
        ({"valid": "kill -KILL $$"}, "valid", "killed by signal 9"),
        ({"error": "true"}, "error", "expected error (add.output-shape), found valid"),
        ({"error": "exit 1"}, "error", "found unpredictable"),
        ({"error": "exit 70"}, "error", "no verdict: exit code 70"),
    ],
)
def test_a_wrong_answer_fails_that_test_alone(behaviour, test, message):
    write_sum("t/works", [1, 2], [2, 4])
    found = failures("t", by_test(**behaviour))
    assert list(found) == [test]
    assert message in found[test]


@pytest.mark.parametrize("behaviour", ["true", "exit 2", "kill -KILL $$"])
def test_anything_is_allowed_where_unpredictable_unless_strict(behaviour):
    assert failures("t", by_test(unpredictable=behaviour)) == {}
    assert list(failures("t", by_test(unpredictable=behaviour), strict=True)) == ["unpredictable"]


def test_a_hung_program_is_stopped_with_its_children():
    command = Command(by_test(error="sleep 600 & echo $! > child; wait"), timeout=2)
    assert failures("t/error", command) == {
        ".": "expected error (add.output-shape), found no verdict: still running after 2 s"
    }
    child = int(Path("child").read_text())
    assert not psutil.pid_exists(child) or psutil.Process(child).status() == psutil.STATUS_ZOMBIE


def test_an_earlier_runs_output_does_not_count():
    assert failures("t", by_test(), out="out") == {}
    assert [path.name for path in Path("out").rglob("*") if path.is_file()] == ["output_0.npy"]
    assert "no output named y" in failures("t", by_test(valid="true"), out="out")["valid"]
    assert not Path("out/valid/output_0.npy").exists()


def test_a_file_name_is_one_argument_whatever_it_holds():
    name = "a b; touch hit $(touch hit) '{out}"
    write_sum(Path("odd", name), [1, 2], [2, 4])
    assert failures("odd", script('test -f "$1/desc.json" && cp right.npy "$2/output_0.npy"')) == {}
    assert not Path("hit").exists()


@pytest.mark.parametrize("expected", [True, False])
@pytest.mark.parametrize(("ulps", "passes"), [(0, True), (3, True), (12, False)])
def test_floats_are_judged_by_the_operators_bound(expected, ulps, passes):
    write_exp("exp/one", expected)

    def exp(graph, inputs):
        return [(np.exp(inputs["x"].astype(float)).astype(np.float32).view(np.int32) + ulps).view(np.float32)]

    assert run_tests("exp", exp).passed == passes


@pytest.mark.parametrize(
    ("function", "message"),
    [
        (lambda graph, inputs: [inputs["x"] * 2], None),
        (lambda graph, inputs: {"y": [2, 4]}, None),
        (lambda graph, inputs: graph.run(inputs), None),
        (lambda graph, inputs: [[[2, 4]]], "expected shape [2], found [1, 2]"),
        (lambda graph, inputs: [[2.5, 4]], "which int32 cannot hold"),
        (lambda graph, inputs: "error", "expected valid, found error"),
        (lambda graph, inputs: None, "returned NoneType"),
        (lambda graph, inputs: inputs["z"], "no verdict: KeyError: 'z'"),
    ],
)
def test_a_function_is_an_implementation(function, message):
    found = failures("t/valid", function)
    assert message in found["."] if message else found == {}


def test_a_test_is_skipped_where_its_verdict_does_not_hold():
    write_exp("u/float")
    write_sum("u/either", [1, 2], [2, 4])
    builder = Builder()
    graph = builder.build(builder.exp(builder.input("x", "fp32", ()), name="y"))
    write_folder("u/lacking", graph, {"x": np.float32(0)}, None, {"verdict": "error", "profile": "int"})
    for target, skipped in [(Target(), ["lacking"]), (Target.of(profiles="int"), ["float"])]:
        summary = run_tests("u", lambda graph, inputs, target=target: graph.run(inputs, target), target=target)
        assert [outcome.test for outcome in summary.outcomes if outcome.skipped] == skipped
        assert str(summary) == "2 of 2 passed; 1 more does not apply"


def test_the_summary_and_junit_name_the_operator_and_the_rule(capsys):
    command = by_test(error=r"printf 'a\033[2J<b>&'; exit 5", valid='cp wrong.npy "$2/output_0.npy"')
    assert main(["test", "t", "--command", command, "--junit", "junit.xml"]) == 1
    out = capsys.readouterr().out
    assert out.endswith("ADD: 2 of 3 failed\n     1 add.output-shape\n     1 that name no rule\n1 of 3 passed\n")
    assert "\033" not in out
    suite = ElementTree.parse("junit.xml").find("testsuite")
    assert (suite.get("tests"), suite.get("failures")) == ("3", "2")
    assert [(case.get("classname"), case.get("name"), len(case)) for case in suite] == [
        ("ADD", "error", 1),
        ("ADD", "unpredictable", 0),
        ("ADD", "valid", 1),
    ]
    assert suite[0][0].text.endswith(r"a\x1b[2J<b>&")


@pytest.mark.parametrize("count", [1, 2, 5])
def test_shards_run_each_test_once(count):
    shards = [run_tests("t", lambda *_: "error", shard=(k + 1, count)).outcomes for k in range(count)]
    assert sorted(outcome.test for shard in shards for outcome in shard) == ["error", "unpredictable", "valid"]
    assert max(map(len, shards)) - min(map(len, shards)) <= 1


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        ("t --command 'no-such-program {desc} {out}'", "is not found"),
        ("t --command 'true {desc}'", "needs {desc}"),
        ("t --command ''", "needs {desc}"),
        ("t --command 'true {desc} {output}'", "unknown placeholder {output}"),
        ("t --command 'true \"{desc} {out}'", "cannot be split"),
        ("t --shard 0/2", "K from 1 to N"),
        ("t --shard 2", "expected K/N"),
        ("t --timeout 5", "limits a --command"),
        ("t --out t", "never written to"),
        ("t --junit t/valid/desc.json", "never written to"),
        ("nowhere", "No such file"),
    ],
)
def test_a_mistake_is_refused_before_anything_runs(capsys, arguments, message):
    assert main(["test", *shlex.split(arguments)]) == 3
    assert message in capsys.readouterr().err


def test_no_jobs_is_refused():
    with pytest.raises(Refusal, match="at least 1 job"):
        run_tests("t", jobs=0)


def dies_on_error(graph, inputs):
    if graph.check().findings:
        os.kill(os.getpid(), signal.SIGKILL)
    return graph.run(inputs)


def test_a_killed_worker_fails_one_test():
    for index in range(6):
        write_sum(f"t/more-{index}", [index, 0], [2 * index, 0])
    found = failures("t", dies_on_error, jobs=2)
    assert list(found) == ["error"]
    assert "crashed or was killed" in found["error"]


def blas_threads(_):
    return max(pool["num_threads"] for pool in threadpool_info())


def test_workers_share_the_cores(monkeypatch):
    monkeypatch.setattr("joblib.cpu_count", lambda: 4)
    with threadpool_limits(4):
        assert set(in_parallel(blas_threads, range(4), 2)) == {2}


def test_tosa_spec_is_itself_a_correct_program():
    command = [sys.executable, "-m", "tosa_spec", "run", "{desc}", "--out", "{out}"]
    assert failures("t", Command(command), strict=True) == {}
