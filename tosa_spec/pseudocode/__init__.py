"""The vocabulary in which operators are written: declarations, rules, and primitives on named dimensions."""

from typing import Any


def __getattr__(name: str) -> Any:
    if name in ("arithmetic", "vocabulary"):
        raise AttributeError(name)
    import tosa_spec.pseudocode.vocabulary as vocabulary

    return getattr(vocabulary, name)
