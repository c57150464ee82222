"""Build a few pages without the rest of the book: `python -m book.preview PAGE...`."""

import subprocess
import sys
from pathlib import Path

import click
from playwright.sync_api import FloatRect, Page

from book import ROOT
from book.browser import LOOKS, chromium

PIECE = 2000  # pixels

# What Sphinx says only because the other pages are missing, and what a kernel says as it starts.
EXPECTED = ("xref_missing", "Unknown source document", "unknown document", "local id not found", "[IPKernelApp]")


@click.command()
@click.argument("files", nargs=-1, required=True, type=click.Path(exists=True, dir_okay=False, path_type=Path))
@click.option("--look", "looks", multiple=True, type=click.Choice(list(LOOKS)), default=["light"], show_default=True)
def main(files: tuple[Path, ...], looks: tuple[str, ...]) -> None:
    """Build FILES under _build/preview, print any warnings, and take a screenshot of each page."""
    pages = [file.resolve().relative_to(ROOT).with_suffix("").as_posix() for file in files]
    folder = ROOT / "_build" / "preview" / files[0].stem
    folder.mkdir(parents=True, exist_ok=True)
    toc = folder / "_toc.yml"
    chapters = "".join(f"  - file: {page}\n" for page in pages[1:])
    toc.write_text(f"format: jb-book\nroot: {pages[0]}\n" + (chapters and f"chapters:\n{chapters}"))
    program = Path(sys.executable).with_name("jupyter-book")
    command = [program, "build", "--all", "--quiet", "--nitpick", "--toc", toc, "--path-output", folder, ROOT]
    build = subprocess.run(list(map(str, command)), capture_output=True, text=True)
    for line in build.stderr.splitlines():
        if not any(words in line for words in EXPECTED):
            click.echo(line, err=True)
    if build.returncode:
        sys.exit(build.returncode)
    with chromium() as browser:
        for look in looks:
            tab = browser.new_page(**LOOKS[look])
            for page in pages:
                tab.goto((folder / "_build" / "html" / f"{page}.html").as_uri())
                photograph(tab, folder / f"{'-'.join(page.split('/')[1:])}-{look}")


def photograph(tab: Page, stem: Path) -> None:
    """The article, in pieces that are short enough to read."""
    tab.wait_for_function("document.getAnimations().length === 0")  # the sidebar slides, and moves the article
    box = tab.locator("article.bd-article").bounding_box()
    assert box
    for at, top in enumerate(range(0, int(box["height"]), PIECE), 1):
        piece: FloatRect = {**box, "y": box["y"] + top, "height": min(PIECE, box["height"] - top)}
        tab.screenshot(path=f"{stem}-{at}.png", full_page=True, clip=piece)
        click.echo(f"{stem}-{at}.png")


if __name__ == "__main__":
    main()
