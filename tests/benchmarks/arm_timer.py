"""Runs under Arm's Python: for each test folder named on standard input, time the model on it, in process."""

import json
import sys
import time
from pathlib import Path

import numpy as np
from tosa_tools import tosa_reference_model as model

for line in sys.stdin:
    folder = Path(line.strip())
    desc = json.loads((folder / "desc.json").read_text())
    graph = (folder / desc["tosa_file"]).read_bytes()
    inputs = [np.load(folder / file) for file in desc["ifm_file"]]
    began = time.perf_counter()
    outputs, status = model.run(graph, inputs)
    seconds = time.perf_counter() - began
    if outputs:
        np.save(folder / "arm.npy", outputs[0])
    print("\nseconds", seconds if status == model.GraphStatus.TOSA_VALID else "nan", flush=True)
