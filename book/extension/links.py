"""Link the names of operators, rules and primitives, in prose and in source."""

import inspect
import re
from collections.abc import Iterator
from dataclasses import dataclass
from html import escape

from docutils import nodes
from pygments import highlight
from pygments.formatters import HtmlFormatter
from pygments.lexers import PythonLexer
from sphinx.application import Sphinx
from sphinx.builders.html import StandaloneHTMLBuilder
from sphinx.util import logging

from book.extension.inserts import RULES
from tosa_spec.book_links import OPERATOR_PAGES, rule_page
from tosa_spec.declaration.declaration import reached
from tosa_spec.display.sources import PRIMITIVES, summary
from tosa_spec.ops import OPERATORS
from tosa_spec.pseudocode import Rule

PRIMITIVES_PAGE = "book/primitives"
OPERATOR_NAME = re.compile(rf"(?<![\w-])({'|'.join(OPERATORS)})(?![\w-])")
LIKE_A_RULE = re.compile(rf"({'|'.join([*OPERATOR_PAGES, 'graph'])})\.[a-z0-9]+(-[a-z0-9]+)+")
# In Pygments' HTML: a decorator, a function that is called and is not a method, or a name in capitals.
SOURCE_NAME = re.compile(
    r'(?<!\.</span>)<span class="nd?">(@\w+|[A-Z_0-9]+|\w+(?=</span><span class="p">\())</span>',
)


@dataclass
class Place:
    page: str
    anchor: str
    hint: str


def _of_rule(rule: Rule) -> Place:
    return Place(rule_page(rule.id), rule.id, rule.text)


OF_PRIMITIVES = {name: Place(PRIMITIVES_PAGE, nodes.make_id(name), summary(f)) for name, f in PRIMITIVES.items()}
OF_OPERATORS = {name: Place(OPERATOR_PAGES[op.owner], "", op.summary) for name, op in OPERATORS.items()}
OF_LITERALS = {
    **OF_OPERATORS,
    **{f"{name}()": place for name, place in OF_PRIMITIVES.items()},
    **{rule.id: _of_rule(rule) for rule in RULES},
}


def note_rules(app: Sphinx, doctree: nodes.document) -> None:
    """Give the search an entry for each rule of the page."""
    for rule in RULES:
        if rule_page(rule.id) == app.env.docname:
            app.env.get_domain("std").note_object("rule", rule.id, rule.id)  # type: ignore[attr-defined]


def add_links(app: Sphinx, doctree: nodes.document, page: str) -> None:
    if isinstance(app.builder, StandaloneHTMLBuilder):
        linker = Linker(app.builder, page)
        for literal in list(doctree.findall(nodes.literal)):
            linker.link_literal(literal)
        for paragraph in doctree.findall(nodes.paragraph):
            linker.link_operators(paragraph)
        for block in list(doctree.findall(nodes.literal_block)):
            is_source = page == PRIMITIVES_PAGE or any("cell_output" in each["classes"] for each in _ancestors(block))
            if is_source and block.get("language") == "python":
                linker.link_source(block)


def _ancestors(node: nodes.Node) -> Iterator[nodes.Element]:
    while node := node.parent:
        yield node


def _may_link(node: nodes.Node) -> bool:
    return not any(isinstance(each, nodes.reference | nodes.title | nodes.literal) for each in _ancestors(node))


@dataclass
class Linker:
    builder: StandaloneHTMLBuilder
    page: str

    def address(self, place: Place) -> str:
        return self.builder.get_relative_uri(self.page, place.page) + (place.anchor and f"#{place.anchor}")

    def reference(self, place: Place, content: nodes.Node) -> nodes.reference:
        return nodes.reference("", "", content, internal=True, refuri=self.address(place), reftitle=place.hint)

    def link_literal(self, literal: nodes.literal) -> None:
        text = literal.astext()
        place = OF_LITERALS.get(text)
        if place and _may_link(literal) and (place.anchor or place.page != self.page):
            literal.parent.replace(literal, self.reference(place, literal.deepcopy()))
        elif not place and LIKE_A_RULE.fullmatch(text):
            logging.getLogger(__name__).warning(f"there is no rule {text}", location=self.page)

    def link_operators(self, paragraph: nodes.paragraph) -> None:
        """Link the first mention of each, other than the page's own."""
        linked = {self.page}
        for text in list(filter(_may_link, paragraph.findall(nodes.Text))):
            pieces: list[nodes.Node] = []
            for piece in OPERATOR_NAME.split(text):
                place = OF_OPERATORS.get(piece)
                if place and place.page not in linked:
                    linked.add(place.page)
                    pieces.append(self.reference(place, nodes.Text(piece)))
                else:
                    pieces.append(nodes.Text(piece))
            text.parent.replace(text, pieces)

    def link_source(self, block: nodes.literal_block) -> None:
        places = OF_PRIMITIVES | self.rule_constants()

        def linked(match: re.Match[str]) -> str:
            place = places.get(match[1].removeprefix("@"))
            return f'<a href="{self.address(place)}" title="{escape(place.hint)}">{match[0]}</a>' if place else match[0]

        marked = SOURCE_NAME.sub(linked, highlight(block.astext(), PythonLexer(), HtmlFormatter(nowrap=True)))
        # A line that is too long wraps, and goes on to the right of its own indentation.
        lines = "".join(
            f'<span class="tosa-line" style="--indent: {len(plain) - len(plain.lstrip()) + 4}ch">{line}\n</span>'
            for plain, line in zip(block.astext().splitlines(), marked.splitlines(), strict=False)
        )
        html = f'<div class="tosa-source"><div class="highlight"><pre>{lines}</pre></div></div>'
        block.replace_self(nodes.raw("", html, format="html"))

    def rule_constants(self) -> dict[str, Place]:
        """The rules of the page's operator, by the names that they have in its source."""
        found = {}
        for operator in (each for each in OPERATORS.values() if OPERATOR_PAGES[each.owner] == self.page):
            for function in filter(callable, (*operator.functions, *reached(*operator.functions))):
                plain = inspect.unwrap(function)
                for name, value in plain.__globals__.items():
                    if name in plain.__code__.co_names and isinstance(value, Rule):
                        found[name] = _of_rule(value.of(operator.owner))
        return found
