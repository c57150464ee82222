"""Fold or leave out code that only sets a page up, or only asks for a table or a figure."""

import ast

from docutils import nodes
from sphinx.application import Sphinx

from tosa_spec.book_links import OPERATOR_PAGES

FOLD = "<details><summary>Imports</summary>", "</details>"
SHOWN_BARE = ("accuracy", "arguments", "rules", "source", "specification", "table", "types")


def hide_machinery(app: Sphinx, doctree: nodes.document) -> None:
    for cell in list(doctree.findall(nodes.container)):
        if "cell_input" not in cell["classes"]:
            continue
        whole, code = cell.parent, cell.astext()
        if only_imports(code) and app.env.docname in OPERATOR_PAGES.values():
            whole.parent.remove(whole)
        elif only_imports(code):
            opening, closing = (nodes.raw("", html, format="html") for html in FOLD)
            whole.parent.replace(whole, [opening, whole, closing])
        elif only_displays(code):
            whole.remove(cell)
            whole["classes"].append("tosa-bare")


def only_imports(code: str) -> bool:
    return all(line.startswith(("%load_ext", "import ", "from ")) for line in code.splitlines() if line)


def only_displays(code: str) -> bool:
    match ast.parse(code).body if code.startswith(("draw.", "show.")) else None:
        case [ast.Expr(ast.Call(ast.Attribute(ast.Name(module), function)))]:
            return module == "draw" or function in SHOWN_BARE
    return False
