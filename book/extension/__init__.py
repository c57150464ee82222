"""The book's Sphinx extension. Notebooks hold plain Markdown, and get their links and anchors here."""

from typing import Any

from sphinx.application import Sphinx

from book.extension import cells, differences, inserts, links


def setup(app: Sphinx) -> dict[str, Any]:
    app.add_css_file("book.css", priority=900)
    app.add_js_file("book.js")
    app.add_crossref_type("rule", "rule", objname="rule")
    app.connect("source-read", inserts.expand)
    app.connect("doctree-read", differences.link_entries)
    app.connect("doctree-read", cells.hide_machinery)
    app.connect("doctree-read", links.note_rules)
    app.connect("doctree-resolved", links.add_links)
    return {"parallel_read_safe": True}
