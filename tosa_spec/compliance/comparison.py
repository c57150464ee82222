"""What `diff` finds: the tensors that comply, and the places where another implementation diverges."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, Literal

from tosa_spec.accuracy import Judgement
from tosa_spec.debugging.checking import named_node
from tosa_spec.debugging.cutting import Cutter
from tosa_spec.debugging.explain.explanation import Explanation
from tosa_spec.debugging.explain.history import Element, value_at
from tosa_spec.debugging.presentation import Page, Part, Table, abridged, finding_json, finding_lines, shown
from tosa_spec.debugging.tracing import Trace
from tosa_spec.graph import Limits, Node
from tosa_spec.numerics import Array
from tosa_spec.pseudocode import Finding, Target
from tosa_spec.refusal import Refusal
from tosa_spec.serialization.folder import write_folder
from tosa_spec.serialization.output import write_files
from tosa_spec.text import counted


@dataclass(repr=False)
class Divergence:
    """A tensor of theirs that does not comply or, unless `judgement.proven`, that could not be shown to."""

    tensor: str
    theirs: Array
    judgement: Judgement
    cutter: Cutter
    target: Target
    limits: Limits

    @cached_property
    def suspects(self) -> list[Node]:
        """The nodes between their nearest tensors and this one. If they gave its inputs, that is its own node alone."""
        return [self.cutter.nodes[at] for at in self.cutter.behind([self.tensor])]

    @property
    def node(self) -> Node:
        return self.cutter.nodes[self.cutter.makers[self.tensor]]

    def explain(self, element: Element | None = None) -> Explanation:
        """What an element, by default the worst, should be, given their tensors before it."""
        if element is None and self.judgement.worst:
            element = self.judgement.worst.element
        explanation = self._trace().explain(self.tensor, element)
        if self.tensor in self.cutter.known:
            explanation.notes.append(f"Theirs is {shown(value_at(self.theirs, explanation.element))}.")
        return explanation

    def cut_out(self, folder: Path | str) -> None:
        """Write the suspects as a test folder, with their inputs, our result, and theirs in `theirs/`."""
        if Path(folder).is_dir() and any(Path(folder).iterdir()):
            raise Refusal(f"{folder}: expected a new or empty folder for the test, found one with files in it")
        trace = self._trace()
        if trace.result.findings:
            raise Refusal(f"{self.tensor} has no result to test for: {trace.result.findings[0]}")
        if trace.graph.variables:
            raise Refusal("a test folder cannot hold the values that earlier runs have left in variables")
        expect = {"verdict": "valid", "why": f"{self.node.op} {self.tensor}: {self.judgement}"}
        expect |= {} if self.target.level.name == "8k" else {"level": self.target.level.name}
        inputs = {name: trace.arrays[name] for name in trace.graph.main.inputs}
        write_folder(folder, trace.graph, inputs, trace.arrays, expect)
        write_files(Path(folder, "theirs"), {"output_0.npy": self.theirs})

    def as_json(self) -> dict[str, Any]:
        node = {"tensor": self.tensor, "operator": self.node.op, "location": self.node.location}
        return node | {"suspects": [each.name for each in self.suspects]} | self.judgement.as_json()

    def __repr__(self) -> str:
        return f"{named_node(self.node)}: {self.judgement}"

    def _trace(self) -> Trace:
        if (at := self.cutter.makers[self.tensor]) in self.cutter.lacking:
            raise Refusal(f"{self.tensor} depends on the input {self.cutter.lacking[at]}, which was not given")
        piece = self.cutter.piece([self.tensor])
        return Trace(piece.graph, piece.inputs, self.target, self.limits)


@dataclass(repr=False)
class Comparison(Page):
    complying: list[str]
    divergences: list[Divergence]  # in the order of a run
    findings: Sequence[Finding] = ()  # of the graph itself, which then has no result that must be matched
    their_findings: Sequence[Finding] = ()  # of a second graph
    notes: list[str] = field(default_factory=list)
    measured: dict[str, Judgement] = field(default_factory=dict)  # those that comply, but not by proof
    unseen: Sequence[str] = ()  # the graph's results that were not given

    @property
    def outcome(self) -> Literal["complies", "diverges", "undecided"]:
        if self.findings:
            return "undecided"
        if self.their_findings or any(each.judgement.proven for each in self.divergences):
            return "diverges"
        return "undecided" if self.divergences or self.unseen else "complies"

    def __bool__(self) -> bool:
        return self.outcome == "complies"

    @property
    def first(self) -> Divergence | None:
        """The first tensor that does not comply, or failing that the first that was not shown to."""
        return min(self.divergences, key=lambda each: not each.judgement.proven, default=None)

    def as_json(self) -> dict[str, Any]:
        return {
            "outcome": self.outcome,
            "first": self.first and self.first.tensor,
            "divergences": [each.as_json() for each in self.divergences],
            "complying": self.complying,
            "measured": {name: each.as_json() for name, each in self.measured.items()},
            "unseen": list(self.unseen),
            "findings": [finding_json(finding) for finding in self.findings],
            "their_findings": [finding_json(finding) for finding in self.their_findings],
            "notes": self.notes,
        }

    def parts(self, whole: bool) -> Iterator[Part]:
        judged = len(self.complying) + len(self.divergences)
        yield self.outcome + (
            f": {len(self.complying):,} of {counted(judged, 'tensor')} shown to comply" * bool(judged)
        )
        if self.unseen:
            yield f"Not given, and so not judged: {', '.join(self.unseen)}"
        if self.measured:
            name, furthest = max(
                self.measured.items(), key=lambda pair: pair[1].distance.rms if pair[1].distance else 0
            )
            yield f"{len(self.measured):,} of them by measurement, and not by proof. The furthest off is {name}:"
            yield f"  {furthest}"
        if self.findings:
            yield "The graph itself is not valid here, so TOSA requires no result of it."
        elif self.their_findings:
            yield "The second graph is not valid on these inputs, and the first is."
        yield from finding_lines([*self.findings, *self.their_findings])
        if first := self.first:
            yield from ("", f"First: {named_node(first.node)}", f"  {first.judgement}")
            if len(suspects := first.suspects) > 1:
                yield f"Their inputs to it are missing, so the cause may be in any of these {len(suspects):,} nodes:"
                rows = abridged(len(suspects), lambda at: (suspects[at].op, suspects[at].name), whole)
                yield Table(("operator", "tensor"), rows)
        if others := [each for each in self.divergences if each is not first]:
            rows = abridged(len(others), lambda at: _row(others[at]), whole)
            yield from (
                "",
                "Others, each judged from their tensors before it:",
                Table(("operator", "elements outside", "tensor"), rows),
            )
        if self.notes:
            yield from ("", *self.notes)


def _row(divergence: Divergence) -> tuple[str, ...]:
    judgement = divergence.judgement
    found = judgement.reason or f"{judgement.outside:,} of {judgement.size:,}"
    return divergence.node.op, found + ("" if judgement.proven else " (undecided)"), divergence.tensor
