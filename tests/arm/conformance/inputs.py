"""Run by Arm's Python: `inputs.py LIBRARY FOLDER...` makes the input tensors that some test folders lack."""

import json
import sys
from pathlib import Path

if __name__ == "__main__":
    from tosa_tools.generator.datagenerator import GenerateLibrary

    library, *folders = map(Path, sys.argv[1:])
    for folder in folders:
        desc = json.loads((folder / "desc.json").read_text())
        if not all((folder / file).exists() for file in desc["ifm_file"]):
            generator = GenerateLibrary(library)
            generator.set_config(desc)
            generator.write_numpy_files(folder)
