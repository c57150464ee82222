"""The default vectors reach every rule, type row and mode, and each is what it says it is."""

from dataclasses import replace
from functools import cache
from math import prod

import numpy as np
import pytest

import tosa_spec as tosa
from tosa_spec import vectors
from tosa_spec.declaration import Trait
from tosa_spec.files import dumps
from tosa_spec.ops import OPERATORS, names_with
from tosa_spec.pseudocode import OVERFLOW
from tosa_spec.vectors import suite
from tosa_spec.vectors.breaking.probe import BREAKERS
from tosa_spec.vectors.breaking.reasons import NO_VECTOR, NOT_ALONE
from tosa_spec.vectors.suite import OWNERS, rules_of

RULES = [rule for owner in OWNERS for rule in rules_of(owner)]
generated = cache(vectors.generate)


def claimed(vector):
    return set() if vector.verdict == "valid" else {vector.rule.id, *vector.also}


def broken(result):
    return {finding.rule.id for finding in result.findings}


def uses(name):
    """Each node of the operator that a valid vector computes."""
    return [x for vector in generated(name) if vector.verdict == "valid" for x in vector.computed if x.node.op == name]


@pytest.mark.parametrize("owner", OWNERS)
def test_a_vector_breaks_the_rules_that_it_claims_and_no_others(owner):
    for vector in generated(owner):
        assert (vector.result.verdict, broken(vector.result)) == (vector.verdict, claimed(vector)), vector
        saved = tosa.load(dumps(vector.graph, ".tosa"))
        assert broken(saved.run(vector.inputs, vector.target)) == claimed(vector), vector
        if vector.verdict == "error":  # not even in a branch that is never run
            assert vector.graph.check(vector.target).verdict != "unpredictable", vector


def test_verdicts_hold_under_another_seed():
    assert [x for x in vectors.generate(seed=7) if broken(x.result) != claimed(x)] == []


@pytest.mark.parametrize("owner", OWNERS)
def test_every_rule_is_broken_alone_or_has_a_reason(owner):
    for rule in rules_of(owner):
        example = vectors.example(rule.id)
        if example.vector is None:
            assert example.reason, f"{rule.id} has no vector"
        else:
            assert example.finding.rule == rule
            assert example.reason or broken(example.vector.result) == {rule.id}, f"{rule.id} is never broken alone"


def test_a_rule_without_a_recipe_has_an_example_only_if_a_search_finds_one(monkeypatch):
    monkeypatch.delitem(BREAKERS, "pow.zero-base")
    monkeypatch.delitem(BREAKERS, "duplicate-index")
    monkeypatch.setattr(suite, "_default", suite._default.__wrapped__)
    assert broken(vectors.example("pow.zero-base").vector.result) == {"pow.zero-base"}
    monkeypatch.delitem(BREAKERS, "add.overflow")
    outside, inside = (
        sum(x.item() for x in each.inputs.values())
        for each in vectors.generate("add")
        if each.rule == OVERFLOW.of("add")
    )
    assert outside < -(2**31) <= inside <= outside + 2
    example = vectors.example("scatter.duplicate-index")
    assert (example.vector, example.reason) == (None, None)


def test_no_recipe_or_reason_is_for_a_rule_that_does_not_exist():
    known = {rule.id for rule in RULES} | {rule.name for rule in RULES}
    assert {*BREAKERS, *NO_VECTOR, *NOT_ALONE} - known == set()
    assert {vectors.example(rule).reason for rule in RULES} - {None} == {*NO_VECTOR.values(), *NOT_ALONE.values()}


@pytest.mark.parametrize("name", OPERATORS)
def test_every_type_row_has_a_valid_vector(name):
    found = set()
    for vector in generated(name):
        if vector.verdict == "valid":
            plan = vector.graph.plan()
            found |= {step.use.row for step in (*plan.steps, *plan.constant_steps) if step.node.op == name}
    assert [row.types for row in OPERATORS[name].rows if row not in found] == []


@pytest.mark.parametrize("name", OPERATORS)
def test_every_row_has_every_mode_that_bears_on_it(name):
    operator, computed = OPERATORS[name], uses(name)
    for key, attribute in operator.attributes.items():
        for row in operator.rows if attribute.kind in ("flag", "choice") else ():
            types = list(row.types.values())
            modes = {row.attributes[key]} if key in row.attributes else set(attribute.choices or (False, True))
            if key in ("nan_mode", "local_bound") and not types[0].is_float:
                continue
            if key.endswith("unsigned") and max(type.bits for type in types) > 16:
                modes = {False}
            if types[0].name == "int48":
                modes -= {"DOUBLE_ROUND", key == "scale32" or None}
            assert {x.call.known[key] for x in computed if x.call.row is row} == modes, (key, row.types)


ANY_RANK = [
    name
    for name, operator in OPERATORS.items()
    if any(x.kind == "tensor" and not x.dims for x in operator.outputs.values()) and operator.inputs
]


@pytest.mark.parametrize("name", ANY_RANK)
def test_every_rank_is_computed(name):
    least = next(iter(OPERATORS[name].inputs.values())).min_rank
    assert {x.inputs[0].ndim for x in uses(name)} == set(range(least, 7))


@pytest.mark.parametrize("name", [rule.owner.upper() for rule in RULES if rule.name == "not-broadcastable"])
def test_at_every_rank_each_input_is_stretched(name):
    first = 1 if name == "SELECT" else 0
    stretched = {
        (x.outputs[0].ndim, at) for x in uses(name) for at, data in enumerate(x.inputs) if data.size < x.outputs[0].size
    }
    assert stretched >= {(rank, first + at) for rank in range(1, 7) for at in (0, 1)}


@pytest.mark.parametrize("name", ["ADD", "MAXIMUM", "EXP", "CAST", "REDUCE_MAX", "CONV2D", "MATMUL", "TILE", "GATHER"])
def test_every_float_row_meets_each_special_value(name):
    for row in OPERATORS[name].rows:
        type = next(type for variable, type in row.types.items() if variable != "index_t")
        if type.is_float:
            values = np.concatenate([x.inputs[0].astype(float).ravel() for x in uses(name) if x.call.row is row])
            assert np.isnan(values).any() or name == "CAST"
            assert {np.inf, -np.inf} <= set(values) or not type.has_infinity
            assert (np.signbit(values) & (values == 0)).any()
            assert ((values > 0) & (values < type.normal_min)).any()


LIMITS = (
    "overflow partial-sum-overflow bias-overflow scaled-overflow slope-overflow value-too-wide shift-range index-range "
    "axis-range past-end bounds-reversed padding-fills-kernel crops-whole-kernel numerator-too-large shrinks-too-much "
    "offset-range border-range image-too-large max-scale max-kernel max-stride max-nesting max-list-size"
)


@pytest.mark.parametrize("limit", LIMITS.split())
def test_a_limit_has_a_neighbour_just_inside(limit):
    for rule in [rule for rule in RULES if rule.name == limit]:
        kinds = {vector.kind for vector in generated(rule.owner.upper()) if vector.rule == rule}
        assert kinds in (set(), {"boundary", rule.verdict}), rule.id


def test_the_neighbour_differs_by_one():
    by_name = {vector.name: vector for vector in generated("CONV2D")}
    assert by_name["conv2d/bias-overflow-inside"].expected["output"].item() == 2**31 - 1
    assert by_name["conv2d/partial-sum-overflow-inside"].expected["output"].item() + 255**2 >= 2**31
    inside, outside = (by_name[f"conv2d/max-stride{end}"].graph.main.nodes[-1] for end in ("-inside", ""))
    assert (inside.attributes["stride"], outside.attributes["stride"]) == ((1, 8192), (1, 8193))


def test_an_error_hides_behind_no_wrong_output_shape():
    """An implementation that allowed this padding would compute just this shape."""
    vector = vectors.example("pad.negative-padding").vector
    assert vector.graph.main.tensors["input1"].shape == (2, 3)
    assert vector.graph.main.tensors["output"].shape == (2, 2)


def test_every_float_dot_product_has_the_six_data_sets():
    from tosa_spec.accuracy.data_sets import which_data_set

    found = {vector.row: vector for vector in vectors.generate(kinds="dot-product")}
    names = "AVG_POOL2D CONV2D CONV3D DEPTHWISE_CONV2D FFT2D MATMUL RFFT2D TRANSPOSE_CONV2D REDUCE_SUM"
    for name in names.split():
        rows = [row for row in OPERATORS[name].rows if next(iter(row.types.values())).is_float]
        own = [vector for vector in generated(name) if vector.kind == "dot-product"]
        assert [vector.row for vector in own] == rows and set(rows) <= found.keys()
        for vector in own:
            assert [which_data_set(x.call, x.inputs) for x in vector.computed] == list(range(6))
            assert min(x.outputs[0].size for x in vector.computed) >= 1000


def test_large_vectors_are_valid_and_of_about_the_size_asked_for():
    large = vectors.generate(kinds="large", size=6000)
    assert OPERATORS.keys() - {vector.operator for vector in large} == {"CONST_SHAPE", *names_with(Trait.OPAQUE)}
    for vector in map(replace, large):
        assert vector.result.verdict == "valid", vector
        first = next(iter(vector.graph.main.tensors.values()))
        assert 1500 <= prod(first.shape) <= 6000, vector
