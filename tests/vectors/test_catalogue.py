"""The default vectors catch every bug in the catalogue."""

import pytest

from tests.vectors.catalogue import BUGS, failure
from tests.vectors.catalogue.suites import default_vectors, first_to_catch


@pytest.mark.parametrize("operator", sorted({bug.operator for bug in BUGS}))
def test_without_a_bug_the_back_end_passes(operator):
    failures = {name: failure(trial, None) for name, trial in default_vectors(operator).items()}
    assert set(failures.values()) == {None}, {name: why for name, why in failures.items() if why}


@pytest.mark.parametrize("bug", BUGS, ids=lambda bug: bug.name)
def test_a_bug_is_caught_by_its_answer_and_not_by_a_crash(bug):
    trials = default_vectors(bug.operator)
    name = first_to_catch(bug, trials)
    assert name, f"no vector catches this: {bug.text}"
    assert "no verdict" not in failure(trials[name], bug), "the bug crashes the back end"
