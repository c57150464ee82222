"""Random graphs. Most nodes are legal, so that their arithmetic is reached, and then some are spoiled."""

from dataclasses import replace
from math import prod

import numpy as np

import tosa_spec as tosa
from tests.fuzz import cases
from tosa_spec.declaration import Operand
from tosa_spec.graph import Graph
from tosa_spec.numerics import BOOL, SHAPE, TYPES, Type
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode.target import EXTENSIONS
from tosa_spec.vectors.building.case import Of
from tosa_spec.vectors.building.draft import Draft
from tosa_spec.vectors.building.draws import Draw

LARGE = 1 << 15  # elements; a larger tensor is made by TILE, so that the graph stays tiny
HARD = ("CONV", "POOL", "MATMUL", "FFT", "RES", "COND_IF", "WHILE_LOOP")
CHOICES = [op for name, op in OPERATORS.items() for _ in range(4 if any(word in name for word in HARD) else 1)]


def random_graph(random):
    level = random.choice(("8k", "none"))
    draft = _RandomDraft(random, depth=0)
    for _ in range(random.choice((1, 1, 1, 2, 3, 6))):
        draft.grow()
    blocks = draft.finish().blocks
    if random.random() < 0.25:
        _open_dimensions(random, blocks)
    for _ in range(random.choice((0, 0, 0, 0, 1, 1, 2))):
        _spoil(random, random.choice(list(blocks.values())), list(blocks))
    without = random.sample(list(EXTENSIONS), random.random() < 0.1)
    return Graph(blocks), draft.inputs, tosa.Target.of(level, without=without)


class _RandomDraft(Draft):
    def __init__(self, random, depth, arguments=()):
        super().__init__(Draw(random.getrandbits(32), "fuzz"))
        self.random, self.depth, self.count = random, depth, 0
        self.arguments = [self.builder.input(f"argument_{at}", x.type, x.shape) for at, x in enumerate(arguments)]
        self.outputs += self.arguments

    def grow(self):
        random, operator = self.random, self.random.choice(CHOICES)
        self.fill, self.count = cases.fill(random), self.count + 1
        usable = [x for x in self.outputs if min(x.shape, default=1) > 0 and prod(x.shape) < cases.MOST_ELEMENTS]
        like = random.choice(usable) if usable else None
        if operator.name.startswith("VARIABLE"):
            self._use_variable(like)
        elif operator.name in ("COND_IF", "WHILE_LOOP"):
            self._branch_or_loop(operator, random.sample(usable, min(len(usable), 2)))
        else:
            self.add(cases.case(random, operator, like), f"node{self.count}")

    def operand(self, given, type, shape):
        sizes = given.shape if isinstance(given, Of) and given.shape is not None else shape
        if isinstance(given, Of) and prod(sizes) > LARGE:
            one = super().operand(replace(given, shape=(1,) * len(sizes)), type, ())
            return Operand(one.type, sizes, np.broadcast_to(one.data.ravel()[0], sizes))
        return super().operand(given, type, shape)

    def feed(self, name, type, given, shape=()):
        operand, builder = self.operand(given, type, shape), self.builder
        layout = operand.type, operand.shape
        earlier = [x for x in self.outputs if (x.type, x.shape) == layout]
        if earlier and self.random.random() < 0.7:
            return self.random.choice(earlier)
        if type is SHAPE:
            return builder.const_shape(operand.data, outputs=[layout])
        if prod(operand.shape) > LARGE:
            corner = self.operand(
                Of(), type, tuple(2 - size % 2 if axis < 8 else 1 for axis, size in enumerate(layout[1]))
            )
            multiples = [size // part for size, part in zip(operand.shape, corner.shape, strict=True)]
            return builder.tile(corner, multiples, outputs=[layout])
        if self.depth or self.random.random() < 0.15:
            return builder.const(operand, outputs=[layout])
        return super().feed(name, type, operand.data)

    def _keywords(self, case):
        """A constant is stored whole, so one that would be large is left small."""
        keywords = super()._keywords(case)
        for name, value in keywords.items():
            stored = (name == "values" and not case.operator.inputs) or name in ("multiplier", "shift")
            if stored and prod(value.shape) > LARGE:
                keywords[name] = self.operand(Of(), value.type, (2,))
        return keywords

    def _use_variable(self, like):
        random, builder = self.random, self.builder
        type = like.type if like and random.random() < 0.7 else TYPES[random.choice(("int8", "fp16", "fp32"))]
        sizes = like.shape if like else cases.shape(random)
        name, layout = random.choice(("a", "b", f"v{self.count}", f"v{self.count}")), [(type, sizes)]
        if random.random() < 0.9:
            initial = self.operand(Of(), type, sizes) if prod(sizes) <= LARGE and random.random() < 0.7 else None
            builder.variable(name=name, var_shape=sizes, type=type, initial_value=initial and initial.data, outputs=[])
        if random.random() < 0.7:
            builder.variable_write(self.feed(f"written{self.count}", type, Of(), sizes), name=name, outputs=[])
        self.outputs.append(builder.variable_read(name=name, outputs=layout))

    def _branch_or_loop(self, operator, passed):
        random, count = self.random, self.count
        if self.depth > 7:
            return
        state = [self.builder.const(np.int32(random.choice((0, 1, 3, 3, 3, 2**31 - 1)))), *passed]
        layouts = [(x.type, x.shape) for x in state]
        if operator.name == "COND_IF":
            condition = self.feed(f"condition{count}", BOOL, random.random() < 0.5)
            graphs = {"then_graph": self._body(state), "else_graph": self._body(state)}
            self.outputs += self.builder.cond_if(condition, state, **graphs, outputs=layouts)
        else:
            cond = _RandomDraft(random, self.depth + 1, state)
            more = cond.builder.greater(cond.arguments[0], np.int32(0))
            graphs = {"cond_graph": cond.builder.build(more), "body_graph": self._body(state)}
            self.outputs += self.builder.while_loop(state, **graphs, outputs=layouts)

    def _body(self, state):
        """Counts its first input down, and gives for each of the others the last tensor that is like it."""
        body = _RandomDraft(self.random, self.depth + 1, state)
        counter, *others = body.arguments
        for _ in range(self.random.randrange(3)):
            body.grow()
        results = [[y for y in body.outputs if (y.type, y.shape) == (x.type, x.shape)][-1] for x in others]
        return body.builder.build(body.builder.sub(counter, np.int32(1)), *results)


def _open_dimensions(random, blocks):
    """Declare some sizes as -1: the first, as a converter does, or any."""
    share = random.choice((None, 0.3, 1))
    for block in blocks.values():
        for info in block.tensors.values():
            if info.data is None:
                chosen = [random.random() < share if share else not axis for axis in range(len(info.shape))]
                info.shape = tuple(-1 if opened else size for opened, size in zip(chosen, info.shape, strict=True))


def _spoil(random, block, block_names):
    if not block.nodes:
        return
    node, info = random.choice(block.nodes), random.choice(list(block.tensors.values()))
    match random.randrange(9):
        case 0 | 1 | 2 if nodes := [node for node in block.nodes if node.attributes]:
            attributes = random.choice(nodes).attributes
            name = random.choice(list(attributes))
            graph = name.endswith("_graph")
            attributes[name] = random.choice(block_names) if graph else _changed(random, attributes[name])
        case 0 | 1 | 2 | 3 if shapes := [x for x in block.tensors.values() if x.type is SHAPE and x.data is not None]:
            info = random.choice(shapes)
            extremes = (*cases.EXTREMES, 2**32, 2**62, 2**63 - 1, -(2**63))
            info.data = np.array(_changed(random, tuple(info.data.ravel().tolist()), extremes), np.int64)
            info.shape = info.data.shape
        case 3 | 4 | 5:
            info.shape = _changed(random, info.shape)
            if (
                info.data is not None
                and all(0 <= size < 64 for size in (*info.shape, len(info.shape)))
                and prod(info.shape) < LARGE
            ):
                info.data = np.resize(info.data, info.shape)
            elif info.data is not None and info.data.shape != info.shape:
                info.data = info.data.ravel()
        case 6:
            info.type = random.choice(list(TYPES.values()))
            info.data = None if info.data is None else np.ones(info.data.shape, info.type.dtype)
        case 7:
            names = [*node.inputs, random.choice(list(block.tensors))]
            node.inputs = tuple(random.sample(names, max(len(names) - random.choice((0, 1, 1, 1, 2)), 0)))
        case 8 if constants := [name for name, x in block.tensors.items() if x.data is not None]:
            block.inputs.append(random.choice(constants))  # a constant whose values arrive with the run


def _changed(random, value, extremes=cases.EXTREMES):
    match value:
        case bool():
            return not value
        case int():
            return random.choice((value + 1, value - 1, random.choice(extremes)))
        case float():
            return random.choice((np.nan, np.inf, -np.inf, -0.0))
        case tuple() if value and random.random() < 0.8:
            at = random.randrange(len(value))
            changed = min(max(_changed(random, value[at], extremes), min(extremes)), max(extremes))
            return (*value[:at], changed, *value[at + 1 :])
        case tuple():
            return random.choice((value[1:], (), (*value, 1), (1,) * 70))
        case str():
            return random.choice(("", "UNKNOWN", "a", "BILINEAR", "IGNORE"))
        case Type():
            return random.choice(list(TYPES.values()))
    return value
