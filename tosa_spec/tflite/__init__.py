"""TFLite models: their constraints, and their lowering to TOSA. Only `reader` needs the `tflite` package."""

from tosa_spec.tflite.constraints import GENERAL_RULES
from tosa_spec.tflite.ops import LOWERINGS

RULES = (*GENERAL_RULES, *(rule for lowering in LOWERINGS.values() for rule in lowering.rules))

__all__ = ["GENERAL_RULES", "LOWERINGS", "RULES"]
