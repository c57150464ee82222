"""List, on an operator's page, the entries about it in the pages of differences."""

import re
from collections.abc import Iterator

from docutils import nodes
from myst_parser.mdit_to_docutils.base import default_slugify
from sphinx.addnodes import pending_xref
from sphinx.application import Sphinx

from book import ROOT
from tosa_spec.book_links import OPERATOR_PAGES

PAGES = {
    "pseudocode": "A fault in the text",
    "open-questions": "Left open by the text",
    "arm-model": "Arm's model",
    "arm-verifier": "Arm's verifier",
}
# A heading, and the line under it that names any further operators.
ENTRY = re.compile(r"^## (.*)\n\s*(Concerns:(?:.+\n)*)?", re.MULTILINE)


def link_entries(app: Sphinx, doctree: nodes.document) -> None:
    if app.env.docname not in OPERATOR_PAGES.values():
        return
    items = list(_items(app, app.env.docname.rpartition("/")[2].upper()))
    last_section = list(doctree.findall(nodes.section))[-1]
    if items:  # just above the last cell, which runs the vectors
        last_section.insert(len(last_section) - 1, nodes.bullet_list("", *items))


def _items(app: Sphinx, operator: str) -> Iterator[nodes.list_item]:
    for name, label in PAGES.items():
        page = f"book/differences/{name}"
        if page not in app.env.found_docs:
            continue
        app.env.note_dependency(str(path := ROOT / f"{page}.md"))
        for heading, concerns in ENTRY.findall(path.read_text("utf-8")):
            if operator in re.findall(r"[\w-]+", f"{heading} {concerns}"):
                place = {"reftarget": page, "reftargetid": default_slugify(heading.strip()), "refdoc": app.env.docname}
                link = pending_xref("", nodes.inline(), refdomain="doc", reftype="myst", refexplicit=False, **place)
                yield nodes.list_item("", nodes.paragraph("", "", nodes.Text(f"{label}: "), link))
