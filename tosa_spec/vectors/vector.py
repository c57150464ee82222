"""A test vector: a graph, its inputs, and what must come of them."""

from collections.abc import Callable, Mapping, Sequence
from copy import deepcopy
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any, TypeAlias

from tosa_spec.declaration import Row
from tosa_spec.graph import Computed, Graph, Result
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Rule, Target, Verdict
from tosa_spec.pseudocode.target import EXTENSIONS, LEVELS, PROFILES
from tosa_spec.runner.judging import Answer, Trial
from tosa_spec.serialization.folder import write_folder
from tosa_spec.vectors.building.case import Case, row_name
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import Draw, ones, tame
from tosa_spec.vectors.description import compliance_of_outputs, description

VALID_KINDS = ("values", "shapes", "dot-product", "boundary", "large")
KINDS = ("valid", *VALID_KINDS, "error", "unpredictable")

# One node; several independent ones, by label; or a function that fills the draft in itself.
Recipe: TypeAlias = Case | Mapping[str, Case] | Callable[[Draft], object]


@dataclass(frozen=True, eq=False, repr=False)
class Vector:
    """Nothing is built or run until it is asked for. What is built depends on `seed` and `name` alone."""

    name: str  # also its folder: "add/int32-values"
    kind: str
    why: str
    recipe: Recipe
    row: Row | None = None
    rule: Rule | None = None  # the rule that it breaks or, for a boundary, only just keeps
    also: tuple[str, ...] = ()  # the ids of the rules that cannot help breaking with it
    target: Target = DEFAULT_TARGET
    seed: int = 0

    @property
    def operator(self) -> str:
        """In upper case. It is GRAPH for the rules on how a graph is put together."""
        return self.name.partition("/")[0].upper()

    @property
    def verdict(self) -> Verdict:
        return Verdict.VALID if self.kind in VALID_KINDS else Verdict(self.kind)

    @property
    def graph(self) -> Graph:
        """A new copy each time, which a back end may edit."""
        return deepcopy(self._built[0])

    @property
    def inputs(self) -> dict[str, Array]:
        return deepcopy(self._built[1])

    def run(self) -> Result:
        return self.graph.run(self.inputs, self.target)

    @property
    def result(self) -> Result:
        return self._traced[0]

    @property
    def computed(self) -> list[Computed]:
        """The nodes that ran, in order."""
        return self._traced[1]

    @property
    def expected(self) -> dict[str, Array]:
        """The outputs by name, or none unless the vector is valid. Other floats may be as good: see `check`."""
        return deepcopy(self.result.arrays)

    def holds_for(self, target: Target) -> bool:
        """Whether the checks that need no data find the same for a target as they do for the vector's own."""
        own, other = ({x.rule for x in self._built[0].check(each).findings} for each in (self.target, target))
        return own == other

    @cached_property
    def needs(self) -> tuple[set[str], set[str]]:
        """The profiles, of which an implementation must have one, and the extensions, of which it must have all."""
        profiles, extensions = set(PROFILES), set[str]()
        for plan in self._built[0].plans(self.target):
            for call in [step.use for step in (*plan.steps, *plan.constant_steps) if step.use]:
                needed = {
                    a.choices.get(call.attributes.get(name, ""))
                    for name, a in call.operator.attributes.items()
                    if a.choices
                }
                operands = zip(call.operator.inputs.values(), call.inputs, strict=False)
                needed |= {"EXT-DYNAMIC" for argument, x in operands if argument.constant and not x.constant}
                needed |= call.row.needs[0] if call.row and len(call.row.needs) == 1 else set()
                for feature in self.target.features & needed:
                    profiles &= set(EXTENSIONS.get(feature, [feature]))
                    extensions |= {feature} & EXTENSIONS.keys()
        return profiles & self.target.features or set(PROFILES), extensions

    @property
    def finding(self) -> Finding | None:
        return next((finding for finding in self.result.findings if finding.rule == self.rule), None)

    def check(self, outputs: Mapping[str, Any] | Sequence[Any]) -> None:
        """Raise AssertionError unless these are all the outputs, each exact or within its bounds."""
        __tracebackhide__ = True
        trial = Trial(self.graph, self.inputs, self.target, self._verdict_and_rule())
        answer = trial.answer_of(outputs) if self.verdict == Verdict.VALID else Answer(Verdict.VALID)
        if failure := trial.failure(answer):
            raise AssertionError(f"{self.name}: {failure}")

    def write(self, folder: Path | str) -> None:
        """Write the vector's files into a test folder."""
        write_folder(folder, self.graph, self.inputs, self.expected, self._expectation(), self._description())

    def _verdict_and_rule(self) -> dict[str, Any]:
        rule = {"inside" if self.verdict == Verdict.VALID else "rule": self.rule.id} if self.rule else {}
        return {"verdict": self.verdict.value} | rule

    def _expectation(self) -> dict[str, Any]:
        expect = self._verdict_and_rule() | {"operator": self.operator, "kind": self.kind}
        expect |= {"also": list(self.also)} if self.also else {}
        if missing := DEFAULT_TARGET.features - self.target.features:
            key, names = ("profile", set(PROFILES) - missing) if missing & set(PROFILES) else ("without", missing)
            expect[key] = sorted(name[4:].lower() for name in names)
        if not all(self.holds_for(replace(self.target, level=level)) for level in LEVELS.values()):
            expect["level"] = self.target.level.name
        return expect | {"why": self.why, "seed": self.seed}

    def _description(self) -> dict[str, Any]:
        restricted = self.target.features != DEFAULT_TARGET.features
        tags = [tag for tag, applies in (("custom", self.operator == "CUSTOM"), ("restricted", restricted)) if applies]
        valid = self.verdict == Verdict.VALID
        tensors = compliance_of_outputs(self.graph.main, self.computed, self.kind == "dot-product") if valid else None
        desc = description(self.kind, tags, set.union(*self.needs), self.inputs, tensors)
        return desc | {"expected_failure_desc": self.why} if self.verdict == Verdict.ERROR else desc

    def __repr__(self) -> str:
        return self.name

    __str__ = __repr__

    @cached_property
    def _built(self) -> tuple[Graph, dict[str, Array]]:
        draft = Draft(Draw(self.seed, self.name), tame if self.verdict == Verdict.VALID else ones)
        if isinstance(self.recipe, Case):
            draft.add(self.recipe)
        elif isinstance(self.recipe, Mapping):
            for label, case in self.recipe.items():
                draft.add(case, label)
        else:
            self.recipe(draft)
        return draft.finish(), draft.inputs

    @cached_property
    def _traced(self) -> tuple[Result, list[Computed]]:
        computed: list[Computed] = []
        return self.graph.run(self.inputs, self.target, observer=computed.append), computed


def valid(case: Case, label: str, kind: str, why: str, recipe: Recipe | None = None, **fields: Any) -> Vector:
    """A valid vector on the case's row. Without a recipe, it is the case itself."""
    name = "-".join(filter(None, (row_name(case.row), *_modes(case), label)))
    return Vector(f"{case.operator.owner}/{name}", kind, why, recipe or case, case.row, **fields)


def _modes(case: Case) -> Sequence[str]:
    """The choices and flags that the case sets, as they go into a name."""
    modes = []
    for name, attribute in case.operator.attributes.items():
        value = case.settings.get(name, attribute.default)
        if attribute.kind == "choice" and name in case.settings:
            modes.append(value)
        elif attribute.kind == "flag" and value != attribute.default:
            modes.append(name if value else f"no_{name}")
    return [mode.lower().replace("_", "-") for mode in modes]
