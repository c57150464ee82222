"""Graphs, tensors and tests as files."""
