"""What a notebook shows in words and tables."""

from collections.abc import Iterator
from contextlib import contextmanager
from textwrap import fill
from typing import Any

from tosa_spec.accuracy import describe
from tosa_spec.declaration import Operator
from tosa_spec.display.declarations import arguments, specification, types
from tosa_spec.display.markup import Markdown, table
from tosa_spec.display.rules import rules
from tosa_spec.display.sources import source
from tosa_spec.display.text import WIDTH, side_by_side, tensor_text
from tosa_spec.pseudocode import Violation
from tosa_spec.refusal import Refusal

__all__ = ["accuracy", "arguments", "failure", "rules", "source", "specification", "table", "tensors", "types"]


def accuracy(operator: Operator) -> Markdown:
    """How far an implementation's result may be from the reference."""
    return Markdown(describe(operator))


def tensors(**named: Any) -> None:
    """Print tensors side by side, under their names."""
    print(side_by_side(tensor_text(tensor, name) for name, tensor in named.items()))


@contextmanager
def failure() -> Iterator[None]:
    """Print the findings or the refusal that a block raises. A block that raises neither fails."""
    try:
        yield
    except (Violation, Refusal) as error:
        text = f"refused: {error}" if isinstance(error, Refusal) else str(error).replace(" Found ", "\n    Found ")
        for line in text.splitlines():
            print(fill(line, WIDTH, subsequent_indent="    ", break_on_hyphens=False))
    else:
        raise AssertionError("this example was meant to break a rule")
