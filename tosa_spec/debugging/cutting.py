"""Cut a graph at the tensors whose values are known, into pieces that can each be run alone."""

from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass, replace

from tosa_spec.declaration.unknown_sizes import UNKNOWN
from tosa_spec.graph import Block, Graph, Node, TensorInfo
from tosa_spec.graph.plan import Plan
from tosa_spec.graph.structure import CONSTANTS, VARIABLES
from tosa_spec.numerics import Array
from tosa_spec.ops import OPERATORS
from tosa_spec.text import free_name


@dataclass
class Piece:
    graph: Graph
    inputs: dict[str, Array]


class Cutter:
    """`known` holds inputs of the graph, and tensors that are to be read in place of those that nodes compute.

    Nodes go by their places in `nodes`, which is in the order of a run.
    """

    def __init__(self, graph: Graph, plan: Plan, known: Mapping[str, Array]) -> None:
        self.graph, self.plan, self.known = graph, plan, known
        self.nodes = [node for node in plan.structure.order if node.op not in CONSTANTS]
        self.makers = {name: at for at, node in enumerate(self.nodes) for name in node.outputs}
        self.parents: list[list[int]] = []  # the nodes whose results each needs, since those are not known
        self.lacking: dict[int, str] = {}  # for a node that cannot be computed, an input that is to blame
        absent = set(graph.main.inputs) - known.keys()
        last_use_of_state: list[int] = []
        for at, node in enumerate(self.nodes):
            parents = [self.makers[name] for name in node.inputs if name in self.makers and name not in known]
            inner = (each for block in self._blocks([node]).values() for each in block.nodes)
            if any(each.op in VARIABLES for each in (node, *inner)):
                parents, last_use_of_state = parents + last_use_of_state, [at]
            self.parents.append(parents)
            blamed = [
                *(x for x in node.inputs if x in absent),
                *(self.lacking[x] for x in parents if x in self.lacking),
            ]
            if blamed:
                self.lacking[at] = blamed[0]

    def behind(self, names: Iterable[str]) -> list[int]:
        """The nodes that lead from known tensors to these."""
        waiting = [self.makers[name] for name in names]
        found = set(waiting)
        while waiting:
            waiting += (unseen := set(self.parents[waiting.pop()]) - found)
            found |= unseen
        return sorted(found)

    def groups(self, names: Sequence[str]) -> list[list[str]]:
        """Sort tensors so that those with any work in common are together, and no node need be computed twice."""
        leaders = {at: at for at in self.behind(names)}

        def leader(at: int) -> int:
            while leaders[at] != at:
                leaders[at] = leaders[leaders[at]]
                at = leaders[at]
            return at

        for at in leaders:
            for parent in self.parents[at]:
                leaders[leader(parent)] = leader(at)
        groups: dict[int, list[str]] = {}
        for name in names:
            groups.setdefault(leader(self.makers[name]), []).append(name)
        return list(groups.values())

    def piece(self, outputs: Sequence[str]) -> Piece:
        """A graph of just the nodes behind some tensors. It reads known tensors as inputs, and keeps its constants."""
        main, producers = self.graph.main, self.plan.structure.producers
        nodes = [self.nodes[at] for at in self.behind(outputs)]
        made = {name: None for node in nodes for name in node.outputs}
        read = {name: None for node in nodes for name in node.inputs}
        blocks = self._blocks(nodes)
        # A shape operand may hold a -1, and a sub-graph may declare one, only where an input is dynamic.
        dynamic = bool(blocks) or any(OPERATORS[node.op].open_sizes for node in nodes if node.op in OPERATORS)
        tensors = {name: self._declared(name, dynamic) for name in made | read if name in main.tensors}
        constants = [producers[name] for name in read if self.plan.structure.is_constant(name)]
        inputs: dict[str, Array] = {}
        renamed = {}
        for name in [name for name in read if name in self.known]:
            if self.plan.structure.is_constant(name):  # which a file has filled
                tensors[name] = replace(tensors[name], data=self.known[name])
                continue
            renamed[name] = free_name(name, main.tensors, inputs) if name in made else name
            tensors[renamed[name]], inputs[renamed[name]] = tensors[name], self.known[name]
        nodes = [replace(node, inputs=tuple(renamed.get(name, name) for name in node.inputs)) for node in nodes]
        block = Block(tensors, [*constants, *nodes], list(inputs), list(outputs))
        graph = Graph(blocks | {"main": block}, self.graph.version, self.graph.declared_unsigned & tensors.keys())
        declared = {x.attributes.get("name") for block in graph.blocks.values() for x in block.nodes}
        graph.variables = {name: value for name, value in self.graph.variables.items() if name in declared}
        return Piece(graph, inputs)

    def _declared(self, name: str, dynamic: bool) -> TensorInfo:
        info, shape = self.graph.main.tensors[name], self.plan.layouts[name].shape
        return info if dynamic or any(size is UNKNOWN for size in shape) else replace(info, shape=shape)

    def _blocks(self, nodes: Iterable[Node]) -> dict[str, Block]:
        """The sub-graphs that some nodes may run."""
        found: dict[str, Block] = {}
        waiting = list(nodes)
        while waiting:
            node = waiting.pop()
            for key, attribute in OPERATORS[node.op].attributes.items() if node.op in OPERATORS else ():
                name = node.attributes.get(key, "")
                if attribute.kind == "graph" and name in self.graph.blocks and name not in found:
                    found[name] = self.graph.blocks[name]
                    waiting += found[name].nodes
        return found
