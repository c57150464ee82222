"""The rules on how a graph is put together."""

from tosa_spec.pseudocode import Rule

UNKNOWN_OPERATOR = Rule("ERROR_IF", "unknown-operator", "Every operator is one that TOSA 1.0 defines.", "graph")
UNDECLARED_TENSOR = Rule("ERROR_IF", "undeclared-tensor", "Every tensor that is named has a type and a shape.", "graph")
NO_PRODUCER = Rule("ERROR_IF", "no-producer", "A tensor that is read is an input or some operator's output.", "graph")
TWO_PRODUCERS = Rule("ERROR_IF", "two-producers", "A tensor gets its value from one place.", "graph")
CYCLE = Rule("ERROR_IF", "cycle", "No operator depends on its own output.", "graph")
BOUNDARY_TYPE = Rule(
    "ERROR_IF", "boundary-type", "A graph's inputs and outputs are tensors, and never shapes.", "graph"
)
INPUT_SHAPE = Rule("ERROR_IF", "input-shape", "An input has the shape that the graph declares.", "graph")

GRAPH_RULES = (UNKNOWN_OPERATOR, UNDECLARED_TENSOR, NO_PRODUCER, TWO_PRODUCERS, CYCLE, BOUNDARY_TYPE, INPUT_SHAPE)
