"""Rules, each with an anchor and what a real failing example reports."""

import re
from collections.abc import Iterable
from html import escape

from tosa_spec import vectors
from tosa_spec.declaration import Operator
from tosa_spec.declaration.declaration import reached
from tosa_spec.display.markup import Html
from tosa_spec.pseudocode import Rule
from tosa_spec.text import counted


def rules(operator: Operator) -> Html:
    """Every rule of an operator. Those that follow from its tables, much as in any operator, start folded."""
    named = {each.of(operator.owner) for each in reached(*operator.functions) if isinstance(each, Rule)}
    own = [rule for rule in operator.rules if rule in named]
    general = [rule for rule in operator.rules if rule not in named]
    title = f"{counted(len(general), 'more rule' if own else 'rule')} from the tables of arguments and types"
    folded = f"<details><summary>{title}</summary>\n{rule_list(general)}\n</details>"
    return Html(f"{rule_list(own)}\n{folded}" if own else folded)


def rule_list(listed: Iterable[Rule]) -> Html:
    return Html("\n".join(['<dl class="tosa-rules">', *map(_entry, listed), "</dl>"]))


def sentence(rule: Rule) -> str:
    return re.sub("`(.*?)`", r"<code>\1</code>", escape(rule.text))


def _entry(rule: Rule) -> str:
    link = f'<a href="#{rule.id}"><code>{rule.id}</code></a>'
    kind = f'<small class="tosa-{rule.verdict}">{rule.kind}</small>'
    return f'<dt id="{rule.id}">{link} {kind}</dt>\n<dd>{sentence(rule)}<br><small>{_example(rule)}</small></dd>'


def _example(rule: Rule) -> str:
    """The rest of a real finding's message, which begins with the rule's sentence."""
    example = vectors.example(rule)
    if example.vector is None or example.finding is None:
        return f"No example. {escape(example.reason or '')}"
    if found := example.finding.message.removeprefix(rule.text).strip():
        return f"Example: <samp>{escape(found)}</samp>"
    return f"Example: the vector <samp>{example.vector.name}</samp>, whose message is just that sentence."
