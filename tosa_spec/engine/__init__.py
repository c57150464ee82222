"""A quick way to evaluate the operators."""
