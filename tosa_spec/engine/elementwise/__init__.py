"""Elementwise functions, as short programs of numpy calls."""
