"""Our own .tosa files, cut short or with bytes changed."""

import struct
from contextlib import suppress
from functools import cache

import tosa_spec as tosa
from tests.debugging import networks
from tosa_spec import files, vectors

LARGEST = 1 << 13  # bytes; a larger file is mostly data, in which a change tests little
WORDS = (0, 1, 2, 3, 4, 7, 8, 16, 33, 65, 255, 8192, 8193, 2**16, 2**24, 2**30, 2**31 - 1, -1, -2, -4, -(2**31))


@cache
def originals():
    """Groups of (content, inputs). The few graphs that have structure get groups of their own, to come up often."""
    groups = {"valid": [], "failing": [], "programs": [], "networks": []}
    for vector in vectors.generate():
        with suppress(tosa.Refusal):
            if len(content := files.dumps(vector.graph)) <= LARGEST:
                valid = vector.verdict == "valid"
                program = valid and vector.operator.startswith(("COND_IF", "WHILE_LOOP", "VARIABLE", "GRAPH"))
                groups["programs" if program else "valid" if valid else "failing"].append((content, vector.inputs))
    for graph in (networks.quantized(), networks.floating()):
        groups["networks"].append((files.dumps(graph), tosa.random_inputs(graph)))
    counter = networks.counter()
    groups["networks"].append((files.dumps(counter), tosa.random_inputs(counter, given={"n": 3})))
    return [groups["valid"], *groups.values()]


def damaged_file(random):
    content, inputs = random.choice(random.choice(originals()))
    if random.random() < 0.1:
        return content[: random.randrange(len(content))], inputs, tosa.Target()
    content = bytearray(content)
    for _ in range(random.choice((1, 1, 1, 1, 2, 3, 8))):
        _damage(random, content)
    return bytes(content), inputs, tosa.Target.of(random.choice(("8k", "none")))


def _damage(random, content):
    at = random.randrange(len(content) - 4)
    word, other = at & ~3, random.randrange(len(content) - 4) & ~3
    match random.randrange(12):
        case 0 | 1:
            content[at] ^= 1 << random.randrange(8)
        case 2 | 3:
            content[at] = random.randrange(256)
        case 4 | 5 | 6:  # to a neighbouring size, type, opcode or name
            content[word] = (content[word] + random.choice((-4, -2, -1, 1, 2, 4))) % 256
        case 7 | 8 | 9:
            struct.pack_into("<i", content, word, random.choice(WORDS))
        case 10:
            content[word : word + 4] = content[other : other + 4]
        case 11:
            content[at : at + random.randrange(4)] = random.randbytes(random.randrange(4))
