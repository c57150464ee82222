"""Leave out code that only sets a page up, or only asks for a table or a figure."""

import ast

from docutils import nodes
from sphinx.application import Sphinx

from tosa_spec.pages import OPERATOR_PAGES

SHOWN_BARE = ("accuracy", "arguments", "rules", "source", "specification", "table", "types")


def hide_machinery(app: Sphinx, doctree: nodes.document) -> None:
    for cell in list(doctree.findall(nodes.container)):
        if "cell_input" not in cell["classes"]:
            continue
        whole, code = cell.parent, cell.astext()
        if code.startswith("%load_ext") and app.env.docname in OPERATOR_PAGES.values():
            whole.parent.remove(whole)
        elif only_displays(code):
            whole.remove(cell)
            whole["classes"].append("tosa-bare")


def only_displays(code: str) -> bool:
    match ast.parse(code).body if code.startswith(("draw.", "show.")) else None:
        case [ast.Expr(ast.Call(ast.Attribute(ast.Name(module), function)))]:
            return module == "draw" or function in SHOWN_BARE
    return False
