"""Damaged files and random graphs, each of which must end in a verdict or a refusal."""
