"""`python -m tests.tflite.compare MODEL...` prints how far each model's outputs are from LiteRT's on seeded noise."""

import sys
from pathlib import Path

import numpy as np

import tosa_spec as tosa
from tests.tflite.models import litert, noise, reference


def largest_difference_and_output(content, seeds=32):
    graph, ends = tosa.load(content), reference(content).get_input_details()
    difference = largest = 0.0
    for rng in map(np.random.default_rng, range(seeds)):
        inputs = [noise(rng, np.dtype(end["dtype"]).name, end["shape"]) for end in ends]
        for found, expected in zip(graph.run(inputs).outputs.values(), litert(content, inputs), strict=True):
            difference = np.maximum(difference, abs(found.values.astype(expected.dtype) - expected.astype(float)).max())
            largest = np.maximum(largest, abs(expected.astype(float)).max())
    return difference, largest


if __name__ == "__main__":
    for path in sys.argv[1:]:
        difference, largest = largest_difference_and_output(Path(path).read_bytes())
        print(f"{path}: differs by at most {difference:.3g}, in outputs of up to {largest:.3g}")
