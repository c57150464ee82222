"""Choosing vectors, writing them, and using them in a user's own tests."""

import json
import re
import sys
from pathlib import Path
from types import SimpleNamespace

import numpy as np
import pytest

import tosa_spec as tosa
from tosa_spec import Refusal, Target, vectors
from tosa_spec.cli import main
from tosa_spec.vectors.digests import digest


def names(*ops, **filters):
    return [vector.name for vector in vectors.generate(ops, **filters)]


def named(name, **options):
    return next(x for x in vectors.generate(name.partition("/")[0], **options) if x.name == name)


def test_a_vector_depends_on_its_seed_and_not_on_the_filters():
    among_all = {vector.name: vector for vector in vectors.generate(seed=3, size=100)}
    chosen = vectors.generate("mul", types="fp16", kinds="values", seed=3)
    assert [digest(vector) for vector in chosen] == [digest(among_all["mul/fp16-values"])]
    assert digest(chosen[0]) != digest(named("mul/fp16-values"))


def test_filters_by_operator_type_kind_and_extension():
    assert names("add") == names("ADD", tosa.ops.add)
    assert names("add", types="bf16") == ["add/bf16-values", "add/unsupported"]
    assert names("add", types=["bf16", "fp16"], kinds="valid") == ["add/fp16-values", "add/bf16-values"]
    assert names("add", kinds="boundary") == ["add/overflow-inside"]
    assert names("mul", extensions=["dynamic", "EXT-BF16"]) == ["mul/bf16-values", "mul/int8-int32-dynamic"]
    assert all("double-round" in name for name in names("rescale", extensions="doubleround"))


def test_a_target_keeps_what_holds_for_it():
    integers = names("cast", "exp", "conv2d", target=Target.of(profiles="int", without=["int4", "dynamic"]))
    assert {"cast/int8-int16-values", "exp/unsupported", "conv2d/not-constant-input-zp"} <= set(integers)
    assert [x for x in integers if "type-row" not in x and any(word in x for word in ("fp", "int4-", "dynamic"))] == []
    assert "exp/unsupported" not in names("exp", target=Target.of(without="fft"))


def test_at_level_none_the_limits_of_8k_become_valid_vectors():
    chosen = vectors.generate(target=Target.of("none"))
    beyond = [vector for vector in chosen if vector.name.endswith("-at-level-none")]
    assert {vector.rule.name for vector in beyond} == {
        "max-rank", "max-kernel", "max-padding", "max-stride", "max-scale", "max-nesting", "max-list-size",
    }  # fmt: skip
    assert [vector for vector in beyond if vector.result.verdict != "valid"] == []
    assert not any(x.name in ("conv2d/max-stride", "add/max-rank", "pad/tensor-size") for x in chosen)


@pytest.mark.parametrize(
    ("filters", "message"),
    [
        ({"ops": "conv"}, "unknown operator 'conv'"),
        ({"types": "int7"}, "'int7' is not a TOSA type"),
        ({"kinds": "errors"}, "unknown kind 'errors'"),
        ({"extensions": "int64"}, "unknown name 'int64'"),
        ({"size": 0}, "expected a size from 1"),
        ({"size": 10**12}, "expected a size from 1"),
    ],
)
def test_a_mistake_in_a_filter_is_refused(filters, message):
    with pytest.raises(Refusal, match=message):
        vectors.generate(**filters)


def test_check_takes_any_result_within_the_bounds_and_no_other():
    vector = named("exp/fp32-values")
    with np.errstate(all="ignore"):
        vector.check([np.exp(vector.inputs["input1"])])
        with pytest.raises(AssertionError, match=r"exp/fp32-values: output: "):
            vector.check({"output": np.exp(vector.inputs["input1"]) * np.float32(1.001)})
    several = named("add/int32-broadcasts")
    with pytest.raises(AssertionError, match="no output named rank0_0_output"):
        several.check(dict(list(several.expected.items())[1:]))


def test_check_fails_a_result_for_an_error_and_takes_any_where_unpredictable():
    with pytest.raises(AssertionError, match=r"expected error \(add\.ranks-differ\)"):
        named("add/ranks-differ").check([np.zeros((3, 3), np.int32)])
    assert named("add/overflow-high").check([np.zeros(2, np.int32)]) is None


def test_a_vector_with_variables_runs_the_same_twice():
    vector = named("variable_read/int8-values")
    first, second = (list(vector.run().outputs.values()) for _ in range(2))
    assert first[1].equals(second[1])


def test_the_default_set_passes_and_takes_under_50_mb_in_blocks_of_4_kib(tmp_path, capsys):
    assert main(["vectors", "--out", str(tmp_path)]) == 0
    assert capsys.readouterr().out.startswith(f"{len(vectors.generate())} vectors in ")
    blocks = sum(1 if path.is_dir() else -(-path.stat().st_size // 4096) for path in tmp_path.rglob("*"))
    assert blocks * 4096 < 50_000_000
    summary = vectors.run_tests(tmp_path, strict=True)
    assert summary.failures == [] and len(summary.outcomes) == len(vectors.generate())


def read(vector, folder):
    vector.write(folder)
    return [json.loads((folder / file).read_bytes()) for file in ("expect.json", "desc.json")]


def test_a_folder_says_which_target_its_verdict_depends_on(tmp_path):
    def depends(name):
        expect, _ = read(named(name), tmp_path / name)
        return {key: expect[key] for key in expect.keys() & {"level", "profile", "without"}}

    assert depends("add/unsupported") == {"without": ["bf16"]}
    assert depends("clz/unsupported") == {"profile": ["fp"]}
    assert depends("conv2d/max-stride") == depends("cond_if/max-nesting") == {"level": "8k"}
    assert depends("add/overflow-high") == depends("conv2d/max-stride-inside") == {}


def test_a_folder_says_what_it_needs_and_how_to_judge_it(tmp_path):
    _, desc = read(named("matmul/bf16-fp32-data-sets"), tmp_path)
    assert desc["test_requirements"] == {
        "profiles_supported": ["tosa-pro-fp"],
        "extensions_required": ["tosa-ext-bf16"],
        "bounds_file_required": True,
    }
    entries = [desc["meta"]["compliance"]["tensors"][name] for name in desc["ofm_name"]]
    assert [entry["dot_product_info"]["s"] for entry in entries] == list(range(6))


def test_the_command_takes_several_operators_and_lists_without_writing(tmp_path, capsys, monkeypatch):
    monkeypatch.chdir(tmp_path)
    assert main(["vectors", "--list", "--op", "ADD", "sub", "--op", "abs,clz", "--kind", "boundary"]) == 0
    listed = [line.split("\t")[0] for line in capsys.readouterr().out.splitlines()]
    assert sorted(listed) == ["abs/overflow-inside", "add/overflow-inside", "sub/overflow-inside"]
    assert main(["vectors", "--exceptions", "argmax"]) == 0
    assert "argmax.overflow: no vector. An index above" in capsys.readouterr().out
    assert list(tmp_path.iterdir()) == []


@pytest.mark.parametrize("arguments", [["--op", "nothing"], ["--op", "clz", "--type", "fp16"], ["--size", "-1"]])
def test_the_command_refuses_before_it_writes(arguments, tmp_path):
    assert main(["vectors", "--out", str(tmp_path / "out"), *arguments]) == 3
    assert list(tmp_path.iterdir()) == []


PAGE = (Path(__file__).parents[2] / "book/reference/test-vectors.md").read_text()


def test_the_books_names_are_those_of_the_default_set():
    examples = re.findall(r"\| `(\w+/[\w-]+)` \|", PAGE)
    assert len(examples) == 7 and set(examples) <= set(names(size=1_000_000))


def test_the_books_recipe_passes_a_right_back_end_and_fails_a_wrong_one(monkeypatch):
    def run(graph, inputs):
        result = graph.run(inputs, recipe["MINE"])
        if result.findings:
            raise ArithmeticError
        return result.outputs

    monkeypatch.setitem(sys.modules, "my_backend", SimpleNamespace(run=run, BackendError=ArithmeticError))
    recipe = {}
    exec(re.search(r"```python\n(.*?)```", PAGE, re.DOTALL)[1], recipe)
    for vector in recipe["test_vector"].pytestmark[0].args[1]:
        recipe["test_vector"](vector)
    recipe["run"] = lambda graph, inputs: [inputs["input1"] - inputs["input2"]]
    with pytest.raises(AssertionError, match="add/int32-values"):
        recipe["test_vector"](named("add/int32-values"))
