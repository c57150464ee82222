"""The book's page has every constraint and every lowering."""

from tosa_spec.display import tflite
from tosa_spec.tflite import GENERAL_RULES, LOWERINGS, RULES


def test_each_constraint_and_lowering_is_shown_once():
    page = tflite.constraints(GENERAL_RULES) + tflite.operators()
    assert {page.count(f'<dt id="{rule.id}">') for rule in RULES} == {1}
    assert {page.count(f"\ndef {name.lower()}(") for name in LOWERINGS} == {1}
