"""Testing an implementation, with the control tests that show whether it can run anything."""

import os
from collections.abc import Iterable, Iterator
from functools import cache
from pathlib import Path

from tosa_spec.declaration import Trait, evaluation
from tosa_spec.graph import Graph, Limits
from tosa_spec.graph.limits import DEFAULT_LIMITS
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.ops import OPERATORS, names_with
from tosa_spec.pseudocode import DEFAULT_TARGET, Target
from tosa_spec.refusal import Refusal
from tosa_spec.runner.cases import find_cases
from tosa_spec.runner.implementations import Command, Function
from tosa_spec.runner.reports import Summary
from tosa_spec.runner.runner import Runner
from tosa_spec.vectors.building.case import Case
from tosa_spec.vectors.suite import generate
from tosa_spec.vectors.vector import Vector, valid


def run_tests(
    paths: str | os.PathLike[str] | Iterable[str | os.PathLike[str]],
    implementation: str | Command | Function | None = None,
    *,
    strict: bool = False,
    custom: bool = False,
    out: str | os.PathLike[str] | None = None,
    target: Target = DEFAULT_TARGET,
    limits: Limits = DEFAULT_LIMITS,
    jobs: int = 1,
    shard: tuple[int, int] = (1, 1),
) -> Summary:
    """Run every test folder below some paths, as `tosa-spec test` does.

    `implementation` is a command line, a Command, or a function of a graph and its inputs by name, which returns
    the outputs, as a list or a dict, or else "error" or "unpredictable".
    """
    if jobs < 1:
        raise Refusal(f"expected at least 1 job, found {jobs}")
    folder = None if out is None else Path(out)
    cases = find_cases(map(Path, [paths] if isinstance(paths, str | os.PathLike) else paths), folder)
    tested = Command(implementation) if isinstance(implementation, str) else implementation
    runner = Runner(tested, controls, strict, custom, folder, target, limits, evaluation.is_plain())
    return runner.summary(cases, shard, jobs)


def controls(graph: Graph, target: Target) -> Iterator[Vector]:
    """Small valid vectors of the graph's operators, or of any if the target has none of those. Its types come first."""
    used = [node.op for node in graph.main.nodes if node.op in OPERATORS.keys() - names_with(Trait.USER_DEFINED)]
    types = {info.type for info in graph.main.tensors.values()}
    near = [x for name in dict.fromkeys([x for x in used if x not in CONSTANTS] or used) for x in _plain(name, target)]
    yield from sorted(near, key=lambda vector: len(set(vector.row.types.values()) - types) if vector.row else 0)
    for name in () if near else OPERATORS:
        yield from _plain(name, target)[:1]


@cache
def _plain(name: str, target: Target) -> list[Vector]:
    operator = OPERATORS[name]
    if not operator.rows[0].types or operator.has(Trait.HAS_STATE):
        return generate(name, kinds="values", target=target)
    every = (valid(Case(operator, row), "control", "shapes", "The plainest use.") for row in operator.rows)
    return [vector for vector in every if vector.holds_for(target)]
