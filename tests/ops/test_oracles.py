"""Every type row of every operator, against the scalar oracles."""

import os
from functools import partial
from types import SimpleNamespace

import numpy as np
import pytest

from tests.ops.oracle import ORACLES
from tests.ops.oracle.cases import Draw
from tests.ops.oracle.formats import DTYPES, numbers
from tests.ops.test_stateful import TESTED
from tosa_spec import Builder, Violation, files
from tosa_spec.ops import OPERATORS

CASES = int(os.environ.get("ORACLE_CASES", 60))  # for each operator, shared among its rows


def test_every_operator_and_row_has_an_oracle():
    assert sorted([*ORACLES, *TESTED]) == sorted(OPERATORS)


def through_a_file(operator, *inputs, **keywords):
    """The same call as a graph of constants that is saved, loaded and run."""
    b = Builder()
    made = b.apply(operator, *inputs, **keywords)
    result = files.load(files.dumps(b.build(*made) if isinstance(made, tuple) else b.build(made), ".tosa")).run()
    if result.findings:
        raise Violation(*result.findings)
    return operator.returned(list(result.outputs.values()))


def compare(operator, case):
    """Whether the case is a valid one, on which the operator has now given the right values."""
    values, broken = case.solve()
    if broken:
        with pytest.raises(Violation) as caught:
            operator(*case.inputs, **case.keywords)
        finding = caught.value.finding
        assert finding.verdict == "unpredictable"
        assert tuple((finding.element or {}).values()) == broken.get(finding.rule.name), (finding, broken)
        return False
    outputs = operator(*case.inputs, **case.keywords)
    several = isinstance(outputs, tuple)
    for at, output in enumerate(outputs if several else [outputs]):
        assert (output.dtype, output.shape) == (np.dtype(DTYPES[case.type]), case.shape)
        found = numbers(output)
        for position, expected in values.items():
            expected = expected[at] if several else expected
            assert case.accepts(found[position], expected), f"{found[position]} at {position}, not {expected}"
    return True


@pytest.mark.parametrize("name", ORACLES)
def test_operator_agrees_with_its_oracle(name):
    operator = OPERATORS[name]
    for row in operator.rows:
        types = SimpleNamespace(**{variable: type.name for variable, type in row.types.items()})
        valid = 0
        for seed in range(max(CASES // len(operator.rows), 6) * (4 if name == "RESCALE" else 1)):
            case = ORACLES[name](name, Draw(f"{name} {types} {seed}", wild=seed % 2), types)
            try:
                valid += compare(operator, case)
                if seed % 6 == 1 and name != "CONST_SHAPE":  # a shape cannot be a graph's output
                    compare(partial(through_a_file, operator), case)
            except BaseException as failure:
                failure.add_note(f"{name} on {case.inputs} with {case.keywords}")
                raise
        assert valid, f"no case of {types} had a result to compare"
