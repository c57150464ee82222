"""Refusals that say which file they are about."""

from collections.abc import Iterator
from contextlib import contextmanager

from tosa_spec.refusal import Refusal


@contextmanager
def naming(file: object) -> Iterator[None]:
    """Put a file's name before the cause of a refusal. A file that cannot be opened or written is refused too."""
    try:
        yield
    except (Refusal, UnicodeEncodeError) as refusal:
        raise Refusal(f"{file}: {refusal}") from None
    except OSError as error:
        raise Refusal(f"{file}: {error.strerror or error}") from None
