"""Parts of pages that come from the code. A line `<!-- insert: name word... -->` calls the function of that name."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable
from types import FunctionType

from sphinx.application import Sphinx

from book import ROOT
from tosa_spec import tflite
from tosa_spec.book_links import rule_address
from tosa_spec.declaration.declaration import reached
from tosa_spec.display.markup import code, paragraphs, table
from tosa_spec.display.rules import rule_list, sentence
from tosa_spec.display.sources import PRIMITIVES, source
from tosa_spec.graph import GRAPH_RULES
from tosa_spec.ops import GROUPS, OPERATORS
from tosa_spec.pseudocode import Operator, Rule
from tosa_spec.pseudocode.target import EXTENSIONS, PROFILES

RULES = [*GRAPH_RULES, *(rule for operator in OPERATORS.values() for rule in operator.rules), *tflite.RULES]
INSERT = re.compile(r"^<!-- insert: (\w+)(.*) -->$", re.MULTILINE)
MOST_USERS = 12  # a longer list of operators is folded
MOST_LINES = 10  # and so is a longer primitive


def expand(app: Sphinx, page: str, text: list[str]) -> None:
    if INSERT.search(text[0]) or "{code-cell}" in text[0]:
        for module in (ROOT / "tosa_spec").rglob("*.py"):
            app.env.note_dependency(str(module))
        text[0] = INSERT.sub(lambda match: INSERTS[match[1]](*match[2].split()), text[0])


def operators(group: str) -> str:
    return table(["Operator", "What it does"], ((operator.name, operator.summary) for operator in GROUPS[group]))


def groups() -> str:
    rows = ((f"[](/book/operators/{group}.md)", _names(members)) for group, members in GROUPS.items())
    return table(["Group", "Operators"], rows)


def _names(members: Iterable[Operator]) -> str:
    return ", ".join(operator.name for operator in members)


def graph_rules() -> str:
    return rule_list(GRAPH_RULES)


def rule_index(kind: str) -> str:
    """Each rule of a kind once, with a link to it in every operator that has it."""
    sharing: dict[tuple[str, str], list[Rule]] = defaultdict(list)
    for rule in (rule for operator in OPERATORS.values() for rule in operator.rules if rule.kind == kind):
        sharing[rule.name, sentence(rule)].append(rule)
    entries = []
    for (name, text), rules in sorted(sharing.items()):
        links = " ".join(f'<a href="../{rule_address(rule.id)}">{rule.owner}</a>' for rule in rules)
        if len(rules) > MOST_USERS:
            links = f"<details><summary>{len(rules)} operators</summary>{links}</details>"
        entries.append(f'<dt><code>{name}</code></dt><dd>{text}<div class="tosa-owners">{links}</div></dd>')
    return "\n".join(['<dl class="tosa-rules">', *entries, "</dl>"])


def primitives(*modules: str) -> str:
    """The primitives of some modules of tosa_spec.pseudocode."""
    reach = {operator: reached(*operator.functions) for operator in OPERATORS.values()}
    sections = []
    for module in modules:
        functions = [each for each in PRIMITIVES.values() if each.__module__.endswith(f".{module}")]
        for function in sorted(functions, key=lambda function: function.__code__.co_firstlineno):
            users = [operator for operator in reach if function in reach[operator]]
            used = f"Used by {_names(users) if len(users) <= MOST_USERS else f'{len(users)} operators'}."
            sections += [f"### {code(function.__name__)}", _primitive(function), used if users else ""]
    return paragraphs(*sections)


def _primitive(function: FunctionType) -> str:
    """One that is long or handles a Symbol is mostly about speed, so its source is folded under its docstring."""
    listing = source(function)
    if listing.count("\n") <= MOST_LINES and "Symbol" not in listing:
        return listing
    parameters = [each.replace(annotation=each.empty) for each in inspect.signature(function).parameters.values()]
    call = f"{function.__name__}({', '.join(map(str, parameters))})"
    folded = paragraphs("<details><summary>Source</summary>", listing, "</details>")
    return paragraphs(code(call), inspect.getdoc(function) or "", folded)


def _cell(operator: Operator, feature: str) -> str:
    """How many type rows a profile or extension provides, or a dot if it adds a mode or frees a constant."""
    rows = sum(any(feature in way for way in row.needs) for row in operator.rows)
    modes = any(feature in attribute.choices.values() for attribute in operator.attributes.values())
    frees = feature == "EXT-DYNAMIC" and any(argument.constant for argument in operator.inputs.values())
    return str(rows) if rows else "●" if modes or frees else ""


def matrix() -> str:
    features = [*PROFILES, *EXTENSIONS]
    rows = ([name, *(_cell(operator, feature) for feature in features)] for name, operator in OPERATORS.items())
    return paragraphs(":::{div} tosa-matrix", table(["Operator", *features], rows), ":::")


INSERTS: dict[str, Callable[..., str]] = {
    function.__name__: function for function in (operators, groups, graph_rules, rule_index, primitives, matrix)
}
