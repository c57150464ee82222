"""All that can be said of a graph without data: its findings, and the smallest target that supports it."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass
from itertools import product
from typing import Any, TypeAlias

from tosa_spec.debugging.presentation import Page, Part, Table, finding_json, finding_lines
from tosa_spec.declaration import CheckedCall
from tosa_spec.graph import DEFAULT_LIMITS, Graph, Limits, Node
from tosa_spec.graph.structure import CONSTANTS
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Target, Verdict
from tosa_spec.pseudocode.rules import verdict_of
from tosa_spec.pseudocode.target import EXTENSIONS, LEVELS, PROFILES
from tosa_spec.refusal import Refusal
from tosa_spec.text import counted

Ways: TypeAlias = frozenset[frozenset[str]]  # any one of these sets of profiles and extensions will do


@dataclass(frozen=True)
class Need:
    """A profile, an extension or a level, and the first of the nodes that cannot do without it."""

    name: str
    node: Node
    why: str
    count: int

    def as_json(self) -> dict[str, Any]:
        node = {"node": self.node.name, "operator": self.node.op, "location": self.node.location}
        return {"name": self.name, **node, "why": self.why, "count": self.count}


@dataclass(repr=False)
class Report(Page):
    findings: list[Finding]  # for the target that was asked about
    profiles: list[str]  # empty where either will do
    extensions: list[str]
    level: str | None  # None where the graph is beyond every level
    needs: list[Need]
    dynamic_inputs: list[str]
    complete: bool  # False if some node is not an operator on declared tensors, so that its needs are not counted

    @property
    def verdict(self) -> Verdict:
        return verdict_of(self.findings)

    def __bool__(self) -> bool:
        return not self.findings

    def as_json(self) -> dict[str, Any]:
        return {
            "verdict": self.verdict.value,
            "findings": [finding_json(finding) for finding in self.findings],
            "profiles": self.profiles,
            "extensions": self.extensions,
            "level": self.level,
            "needs": [need.as_json() for need in self.needs],
            "complete": self.complete,
            "dynamic_inputs": self.dynamic_inputs,
        }

    def parts(self, whole: bool) -> Iterator[Part]:
        count = counted(len(self.findings), "finding")
        yield f"{self.verdict}: {count}" if self.findings else "valid, as far as can be known without data"
        yield from finding_lines(self.findings)
        if self.dynamic_inputs:
            yield f"Checks on the dynamic sizes of {', '.join(self.dynamic_inputs)} are left until a run."
        if not self.complete:
            yield "What it needs is not known, since not all of it is TOSA."
            return
        features = ", ".join([*(self.profiles or ["either profile"]), *(self.extensions or ["no extension"])])
        yield ""
        yield f"Needs {features}, and {f'level {self.level}' if self.level else 'more than any level allows'}."
        if self.needs:
            rows = [(need.name, f"{need.count:,}", need.why, named_node(need.node)) for need in self.needs]
            yield Table(("need", "nodes", "why", "the first"), rows)


def named_node(node: Node) -> str:
    return f"{node.op} {node.name}" + (f" ({node.location})" if node.location else "")


def check(graph: Graph, target: Target = DEFAULT_TARGET, limits: Limits = DEFAULT_LIMITS) -> Report:
    """Every finding for `target` that needs no data, and what the graph needs of any target."""
    findings = list({str(finding): finding for finding in graph.check(target, limits).findings}.values())
    level, beyond = _smallest_level(graph, limits)
    plans = graph.plans(Target(LEVELS[level or "8k"]), limits)
    steps = {id(step.node): step for plan in plans for step in (*plan.steps, *plan.constant_steps)}.values()
    # A constant is named only if no operator has the same need.
    ordered = sorted(steps, key=lambda step: step.node.op in CONSTANTS)
    demands = [(step.node, ways, why) for step in ordered if step.use for ways, why in _demands(step.use)]
    smallest = _smallest({ways for _, ways, _ in demands})
    features = frozenset.intersection(*smallest) if smallest else frozenset()

    needs = []
    for name in [name for name in (*PROFILES, *EXTENSIONS) if name in features]:
        others = (features | frozenset(PROFILES)) - {name}
        unmet = [(node, why) for node, ways, why in demands if not any(way <= others for way in ways)]
        needs.append(Need(name, *unmet[0], len({id(node) for node, _ in unmet})))
    limited = {finding.node: finding for finding in reversed(beyond)}
    nodes = [step.node for step in ordered if step.node.name in limited]
    for node in nodes[:1]:
        needs.append(Need(f"level {level}" if level else "no level", node, limited[node.name].message, len(nodes)))

    tensors = graph.main.tensors
    return Report(
        findings,
        [name for name in PROFILES if name in features],
        [name for name in EXTENSIONS if name in features],
        level,
        needs,
        [name for name in graph.main.inputs if name in tensors and -1 in tensors[name].shape],
        all(step.use for step in steps),
    )


def _demands(call: CheckedCall) -> Iterator[tuple[Ways, str]]:
    """What one node needs, and why."""
    operator = call.operator
    if call.row:
        yield _with_profiles(call.row.needs), ", ".join(f"{name}={type}" for name, type in call.row.types.items())
    for name, attribute in operator.attributes.items():
        if name in call.known and attribute.choices and (extension := attribute.choices[call.known[name]]):
            yield _with_profiles([frozenset([extension])]), f"{name}={call.known[name]}"
    for (name, argument), operand in zip(operator.inputs.items(), call.inputs, strict=False):
        if argument.constant and not operand.constant:
            yield _with_profiles([frozenset(["EXT-DYNAMIC"])]), f"{name} is not a constant"


def _with_profiles(ways: Sequence[frozenset[str]]) -> Ways:
    """An extension comes only with a profile that it extends."""
    return frozenset(
        way.union(profiles) for way in ways for profiles in product(*(EXTENSIONS[x] for x in way if x in EXTENSIONS))
    )


def _smallest(demands: set[Ways]) -> set[frozenset[str]]:
    """The smallest sets of profiles and extensions that meet every demand."""
    options: set[frozenset[str]] = {frozenset()}
    for ways in demands:
        options = {option | way for option in options for way in ways}
    return {option for option in options if len(option) == min(map(len, options))}


def _smallest_level(graph: Graph, limits: Limits) -> tuple[str | None, list[Finding]]:
    """The first level whose limits the graph keeps, and the findings that rule out the one before it."""
    beyond: list[Finding] = []
    for name, level in LEVELS.items():
        try:
            findings = [finding for plan in graph.plans(Target(level), limits) for finding in plan.findings]
        except Refusal:
            if not beyond:
                raise
            break  # a sub-graph that calls itself is stopped by a low level, and runs into `limits` at a high one
        # A rank that is too high is an error by the table of arguments, whose finding does not name the limit.
        over = [
            finding
            for finding in findings
            if any(key.startswith("MAX_") for key in finding.values)
            or (finding.rule.name == "rank" and any(x.rank > level.MAX_RANK for x in finding.values.values()))
        ]
        if not over:
            return name, beyond
        beyond = over
    return None, beyond
