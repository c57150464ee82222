"""MLIR's TOSA dialect, as text."""
