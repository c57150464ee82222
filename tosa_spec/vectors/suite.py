"""Which vectors there are, and choosing among them."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace
from functools import cache
from itertools import product

from tosa_spec.declaration import Operator, Trait
from tosa_spec.graph import GRAPH_RULES
from tosa_spec.numerics import BOOL, FP32, as_type
from tosa_spec.ops import GROUPS, OPERATORS
from tosa_spec.pseudocode import DEFAULT_TARGET, Finding, Rule, Target, Verdict
from tosa_spec.pseudocode.target import EXTENSIONS, feature_names
from tosa_spec.refusal import Refusal
from tosa_spec.vectors.breaking import rule_vectors
from tosa_spec.vectors.breaking.reasons import NO_VECTOR, NOT_ALONE, reason
from tosa_spec.vectors.building.case import Case
from tosa_spec.vectors.valid import dot_products, programs, scaling, shapes, values, windows
from tosa_spec.vectors.vector import KINDS, Vector

OWNERS = (*OPERATORS, "GRAPH")
LARGEST_SIZE = 2**24  # every graph then stays within level 8K, and within the usual limit on memory

_GROUP = {operator: group for group, operators in GROUPS.items() for operator in operators}


def generate(
    ops: Iterable[str | Operator] | str | Operator = (),
    *,
    types: Iterable[str] | str = (),
    kinds: Iterable[str] | str = (),
    extensions: Iterable[str] | str = (),
    target: Target = DEFAULT_TARGET,
    seed: int = 0,
    size: int | None = None,
) -> list[Vector]:
    """The vectors that pass every filter that is given. Each is built when it is first used.

    `target` keeps those that hold for an implementation of just that level and those profiles and extensions;
    `extensions` keeps those that need one of them. `size` adds, for each type row, one with about so many elements.
    """
    wanted_types, wanted_kinds = set(map(as_type, _listed(types))), set(map(str.lower, _listed(kinds)))
    needing = feature_names(extensions, EXTENSIONS)
    if unknown := wanted_kinds - set(KINDS):
        raise Refusal(f"unknown kind {min(unknown)!r}; expected one of {', '.join(KINDS)}")
    if size is not None and not 1 <= size <= LARGEST_SIZE:
        raise Refusal(f"expected a size from 1 to {LARGEST_SIZE:,} elements, found {size:,}")
    chosen = []
    for owner in dict.fromkeys(map(owner_name, _listed(ops) or OWNERS)):
        for vector in (*_default(owner), *_large(owner, size), *_beyond_8k(owner, target)):
            vector = replace(vector, seed=seed)
            if (
                (not wanted_kinds or wanted_kinds & {vector.kind, vector.verdict.value})
                and (not wanted_types or wanted_types & _types(vector))
                and (not needing or needing & vector.needs[1])
                and (target == DEFAULT_TARGET or vector.holds_for(target))
            ):
                chosen.append(vector)
    return chosen


def _listed(names: Iterable[str | Operator] | str | Operator) -> list[str]:
    every = [names] if isinstance(names, str | Operator) else names
    return [name if isinstance(name, str) else name.name for name in every]


def owner_name(name: str) -> str:
    if name.upper() not in OWNERS:
        raise Refusal(f"unknown operator {name!r}; `tosa-spec ops` lists them")
    return name.upper()


def rules_of(owner: str) -> tuple[Rule, ...]:
    return GRAPH_RULES if owner == "GRAPH" else OPERATORS[owner].rules


@cache
def _default(owner: str) -> list[Vector]:
    valid = _valid(OPERATORS[owner]) if owner in OPERATORS else programs.wirings()
    return [*valid, *(vector for rule in rules_of(owner) for vector in rule_vectors(rule))]


def _valid(operator: Operator) -> Iterator[Vector]:
    cases = [Case(operator, row) for row in operator.rows]
    for turn, case in enumerate(cases):
        for mode in _modes(case):
            yield from _values(mode, turn)
        if operator.owner in dot_products.SIZES and case.type.is_float:
            yield from dot_products.data_sets(case)
    # Shapes depend little on the type, so they are tried on one row, and some again if the other profile lacks it.
    own = [case for case in cases if case.row.types and "EXT" not in case.row.needs_text]
    if own:
        numbers = [case for case in own if case.type is not BOOL] or own
        main = next((case for case in numbers if not case.type.is_float), numbers[-1])
        yield from _shapes(main, every=True)
        yield from shapes.late_constants(main)
        if numbers[-1].type is FP32 and not main.row.provided_by(Target.of(profiles="fp")):
            yield from _shapes(numbers[-1], every=False)


def _modes(case: Case) -> Iterator[Case]:
    """The case with each value of each choice and flag that makes a difference to its row."""
    if case.operator.owner == "rescale":  # not all of its modes go together
        yield case
        return
    options: dict[str, Iterable[object]] = {}
    for name, attribute in case.operator.attributes.items():
        if name in case.row.attributes:
            options[name] = [case.row.attributes[name]]
        elif attribute.kind == "choice" and (name != "nan_mode" or case.type.is_float):
            options[name] = attribute.choices
        elif attribute.kind == "flag" and name != "local_bound":  # that one alternates in the dot-product data sets
            options[name] = (False, True)
    for chosen in product(*options.values()):
        yield case.but(**dict(zip(options, chosen, strict=True)))


def _values(case: Case, turn: int) -> Iterator[Vector]:
    owner, group = case.operator.owner, _GROUP[case.operator]
    if special := {
        "table": values.table_values,
        "resize": windows.resize_values,
        "fft2d": windows.transform_values,
        "rfft2d": windows.transform_values,
        "cond_if": programs.branches,
        "while_loop": programs.loops,
        "const_shape": programs.shapes,
        "custom": programs.custom,
    }.get(owner):
        return special(case)
    if owner == "rescale":
        return scaling.rescale_values(case, turn)
    if group == "reduction" or owner in ("argmax", "max_pool2d"):
        return values.line_values(case)
    if group == "tensor":
        return windows.sum_values(case, turn)
    if case.operator.has(Trait.HAS_STATE):
        return programs.variables(case, turn)
    if case.operator.has(Trait.MOVES_ELEMENTS | Trait.CONSTANT):
        return values.moved_values(case, turn)
    return values.elementwise_values(case)


def _shapes(case: Case, every: bool) -> Iterator[Vector]:
    dims = next((argument.dims for argument in case.operator.inputs.values()), None)
    if dims is None:
        return shapes.ranks(case, every)
    if case.operator.owner == "resize":
        return iter(())  # every row has every sampling
    return (windows.window_shapes if "IH" in dims else windows.matrix_shapes)(case, every)


def _large(owner: str, size: int | None) -> Iterator[Vector]:
    operator = OPERATORS.get(owner)
    if size and operator and operator.rows[0].types and not operator.has(Trait.HAS_STATE):
        for row in operator.rows:
            yield from shapes.large(Case(operator, row), size)


def _beyond_8k(owner: str, target: Target) -> Iterator[Vector]:
    """For a higher level, the vectors that pass only the limits of 8K are valid."""
    if target.level != DEFAULT_TARGET.level:
        for vector in _default(owner):
            if vector.rule and vector.rule.name.startswith("max-") and vector.verdict != Verdict.VALID:
                why = f"Beyond level 8K, and within this one: {vector.rule.text}"
                name = f"{vector.name}-at-level-{target.level.name}"
                yield replace(vector, name=name, kind="boundary", why=why, also=(), target=Target(target.level))


def _types(vector: Vector) -> set[object]:
    if vector.row and vector.row.types:
        return {type for name, type in vector.row.types.items() if name not in ("acc_t", "resize_t", "index_t")}
    return {info.type for info in vector.graph.main.tensors.values()}


@dataclass(frozen=True)
class Example:
    """What breaking a rule looks like. `reason` says why there is no vector, or why it breaks another rule too."""

    rule: Rule
    vector: Vector | None
    reason: str | None

    @property
    def finding(self) -> Finding | None:
        findings = self.vector.result.findings if self.vector else ()
        return next((finding for finding in findings if finding.rule == self.rule), None)


def example(rule: Rule | str) -> Example:
    """The first vector that breaks a rule, given as itself or by its id."""
    id = rule if isinstance(rule, str) else rule.id
    owner = owner_name(id.partition(".")[0])
    found = next((each for each in rules_of(owner) if each.id == id), None)
    if found is None:
        raise Refusal(f"unknown rule {id!r}; `tosa-spec rules` lists them")
    failing = [vector for vector in _default(owner) if vector.verdict != Verdict.VALID]
    candidates = [x for x in failing if x.rule == found] + [x for x in failing if id in x.also]
    if not candidates:
        return Example(found, None, reason(found, NO_VECTOR))
    vector = min(candidates, key=lambda vector: bool(vector.also))
    return Example(found, replace(vector), reason(found, NOT_ALONE) if vector.also else None)
