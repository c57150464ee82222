"""Parts of pages that come from the code. A line `<!-- insert: name word... -->` calls the function of that name."""

import inspect
import re
from collections import defaultdict
from collections.abc import Callable, Iterable

from sphinx.application import Sphinx

from book import ROOT
from tosa_spec import tflite, vectors
from tosa_spec.book_links import rule_address
from tosa_spec.declaration import Operator
from tosa_spec.declaration.declaration import reached
from tosa_spec.display.markup import code, paragraphs, table
from tosa_spec.display.rules import rule_list, sentence
from tosa_spec.display.sources import PRIMITIVES, primitives_reached, source
from tosa_spec.graph import GRAPH_RULES
from tosa_spec.ops import GROUPS, OPERATORS
from tosa_spec.pseudocode import Rule
from tosa_spec.pseudocode.target import EXTENSIONS, PROFILES
from tosa_spec.vectors.suite import OWNERS, rules_of

RULES = [*GRAPH_RULES, *(rule for operator in OPERATORS.values() for rule in operator.rules), *tflite.RULES]
INSERT = re.compile(r"^<!-- insert: (\w+)(.*) -->$", re.MULTILINE)
MOST_USERS = 12  # a longer list of operators is folded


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
    reach = {
        operator: [*primitives_reached(operator), *reached(*operator.functions)] for operator in OPERATORS.values()
    }
    sections = []
    for module in modules:
        names = [name for name, each in PRIMITIVES.items() if each.__module__ == f"tosa_spec.pseudocode.{module}"]
        for name in sorted(names, key=lambda name: inspect.getsourcelines(PRIMITIVES[name])[1]):
            users = [operator for operator, found in reach.items() if name in found or PRIMITIVES[name] in found]
            used = f"Used by {_names(users) if len(users) <= MOST_USERS else f'{len(users)} operators'}."
            sections += [f"### {code(name)}", source(PRIMITIVES[name]), used if users else ""]
    return paragraphs(*sections)


def rule_counts() -> str:
    examples = [vectors.example(rule) for owner in OWNERS for rule in rules_of(owner)]
    without = [each for each in examples if each.vector is None]
    together = [each for each in examples if each.vector and each.reason]
    rows = {
        "have a vector that breaks that rule and no other": len(examples) - len(without) - len(together),
        "cannot be broken alone": len(together),
        "have no vector": len(without),
        "of those are the limit of 2 GiB on a tensor": sum(each.rule.name == "tensor-size" for each in without),
    }
    return table(["Rules", f"of {len(examples)}"], ((count, text) for text, count in rows.items()))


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
    function.__name__: function
    for function in (operators, groups, graph_rules, rule_index, primitives, rule_counts, matrix)
}
