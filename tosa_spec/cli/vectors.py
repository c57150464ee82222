"""`tosa-spec vectors`."""

from collections import Counter
from pathlib import Path

import click
from tqdm import tqdm

from tosa_spec.cli.options import FOLDER, split_names, target_options
from tosa_spec.cli.printing import echo
from tosa_spec.pseudocode import Target, Verdict
from tosa_spec.refusal import Refusal
from tosa_spec.vectors.suite import OWNERS, example, generate, owner_name, rules_of
from tosa_spec.vectors.vector import KINDS


@click.command()
@click.argument("more_ops", metavar="[NAME]...", nargs=-1)
@click.option("-o", "--out", type=FOLDER, metavar="DIR", help="Write each vector to DIR/<operator>/<name>/.")
@click.option(
    "--op", "ops", multiple=True, metavar="NAME...", help="Only these operators; `graph` is the wiring rules."
)
@click.option("--type", "types", multiple=True, metavar="TYPE", help="Only those with this element type.")
@click.option("--kind", "kinds", multiple=True, metavar="KIND", help=f"Only this kind: {', '.join(KINDS)}.")
@click.option("--extension", "extensions", multiple=True, metavar="EXTENSION", help="Only those that need this one.")
@target_options
@click.option("--seed", type=int, default=0, metavar="N", help="Choose the random values.")
@click.option("--size", type=int, metavar="N", help="Add, for each type row, a vector with about N elements.")
@click.option("--list", "listing", is_flag=True, help="Print each vector's name, kind and purpose.")
@click.option("--exceptions", is_flag=True, help="Print the rules that no vector breaks alone, with the reasons.")
def command(
    more_ops: tuple[str, ...], out: Path | None, ops: tuple[str, ...], types: tuple[str, ...], kinds: tuple[str, ...],
    extensions: tuple[str, ...], target: Target, seed: int, size: int | None, listing: bool, exceptions: bool,
) -> None:  # fmt: skip
    """Generate test vectors, for the operators named or for all.

    With --level, --profile or --without, only those that hold for such an implementation.
    """
    if not (out or listing or exceptions):
        raise click.UsageError("Give --out DIR, --list or --exceptions.")
    names = split_names(ops + more_ops)
    for owner in map(owner_name, names or OWNERS) if exceptions else ():
        for each in map(example, rules_of(owner)):
            if each.reason:
                echo(f"{each.rule.id}: {'not alone' if each.vector else 'no vector'}. {each.reason}")
    filters = {"types": split_names(types), "kinds": split_names(kinds), "extensions": split_names(extensions)}
    vectors = generate(names, **filters, target=target, seed=seed, size=size)
    if not vectors:
        raise Refusal("no vector passes all of these filters")
    for vector in vectors if listing else ():
        echo(f"{vector.name}\t{vector.kind}\t{vector.why}")
    if out:
        counts = Counter(vector.verdict for vector in vectors)
        for _ in tqdm(range(len(vectors)), unit=" vectors", disable=None, leave=False):
            vector = vectors.pop()  # so that its tensors are freed once it is written
            vector.write(out / vector.name)
        echo(f"{counts.total()} vectors in {out}: {', '.join(f'{counts[each]} {each}' for each in Verdict)}")
