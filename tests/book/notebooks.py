import nbformat

from book import ROOT
from tosa_spec.book_links import OPERATOR_PAGES

ALL = sorted(ROOT.glob("notebooks/*/*.ipynb"))


def path_of(owner):
    return ROOT / f"{OPERATOR_PAGES[owner]}.ipynb"


def cells(path, kind):
    return [cell for cell in nbformat.read(path, 4).cells if cell.cell_type == kind]
