"""How a block's nodes are wired together: their order, and what is wrong with the wiring."""

from collections import Counter
from collections.abc import Iterator, Mapping
from typing import Any

from tosa_spec.declaration import Trait
from tosa_spec.graph import rules
from tosa_spec.graph.model import Block, Node
from tosa_spec.ops import names_with
from tosa_spec.pseudocode import Finding

CONSTANTS = names_with(Trait.CONSTANT)
VARIABLES = names_with(Trait.HAS_STATE)
DECLARATIONS = names_with(Trait.DECLARES_STATE)
_SEQUENCED = names_with(Trait.HAS_STATE | Trait.RUNS_GRAPHS)


def declarations(blocks: Mapping[str, Block]) -> dict[Any, dict[str, Any]]:
    """The attributes with which each variable is declared, by its name."""
    nodes = (node for block in blocks.values() for node in block.nodes if node.op in DECLARATIONS)
    return {node.attributes.get("name"): node.attributes for node in nodes}


class Structure:
    def __init__(self, block: Block) -> None:
        self.findings: list[Finding] = []
        self.producers = {name: node for node in block.nodes for name in node.outputs}
        # A constant that is also an input is one producer: the input supplies the constant's values.
        supplied = [name for name in block.inputs if name not in self.producers or not self.is_constant(name)]
        sources = Counter([*supplied, *(name for node in block.nodes for name in node.outputs)])
        self.contested = {name for name, count in sources.items() if count > 1}
        self.findings += [Finding(rules.TWO_PRODUCERS, {"tensor": x}, node=x) for x in sources if x in self.contested]

        reads = [(name, node) for node in block.nodes for name in node.inputs if name not in sources]
        for name, reader in [*reads, *((name, None) for name in block.outputs if name not in sources)]:
            self.findings.append(at(reader, Finding(rules.NO_PRODUCER, {"tensor": name})))
        for name in [name for name in sources if name not in block.tensors]:
            self.findings.append(at(self.producers.get(name), Finding(rules.UNDECLARED_TENSOR, {"tensor": name})))
        for name in [*supplied, *block.outputs]:
            if name in block.tensors and (type := block.tensors[name].type).kind in ("shape", "foreign"):
                self.findings.append(Finding(rules.BOUNDARY_TYPE, {"tensor": name, "type": type}, node=name))
        self.order = list(self._ordered(block.nodes))

    def is_constant(self, name: str) -> bool:
        return name in self.producers and self.producers[name].op in CONSTANTS

    def _ordered(self, nodes: list[Node]) -> Iterator[Node]:
        """Each node after those that it reads, and otherwise as listed: that order is all that sequences variables."""
        if any(node.op in VARIABLES for node in nodes):
            # An operator that is listed too early must not pull a read ahead of a write.
            nodes = sorted(nodes, key=lambda node: node.op not in _SEQUENCED)
        finished: dict[int, bool] = {}
        for root in nodes:
            if id(root) in finished:
                continue
            finished[id(root)] = False
            stack = [(root, iter(root.inputs))]
            while stack:
                node, unread = stack[-1]
                for name in unread:
                    producer = self.producers.get(name)
                    if producer is None or name in self.contested or finished.get(id(producer)):
                        continue
                    if id(producer) in finished:
                        self.findings.append(at(node, Finding(rules.CYCLE, {"tensor": name})))
                        continue
                    finished[id(producer)] = False
                    stack.append((producer, iter(producer.inputs)))
                    break
                else:
                    finished[id(stack.pop()[0])] = True
                    yield node


def at(node: Node | None, finding: Finding) -> Finding:
    """A finding placed at a node, unless it comes from a sub-graph and has its place already."""
    if node is None or finding.node is not None:
        return finding
    return Finding(finding.rule, finding.values, finding.element, node.name, node.location, finding.note)
