"""What a declaration must get right, and what follows from it."""

import numpy as np
import pytest

import tosa_spec as tosa
from tosa_spec.declaration import Attribute, operator, rows, tensor
from tosa_spec.ops import OPERATORS
from tosa_spec.ops.families import INTEGERS, unary
from tosa_spec.pseudocode import Tensor, elementwise
from tosa_spec.serialization.opcodes import OPCODES


@elementwise
def doubled(input1):
    return 2 * input1


def check_values(input1: Tensor):
    pass


@pytest.mark.parametrize(
    ("declared", "message"),
    [
        ({"checks": (lambda inptu1: None,)}, "nothing supplies 'inptu1'"),
        ({"checks": (lambda variables: None,)}, "nothing supplies 'variables'"),
        ({"checks": (check_values,)}, "check_values runs before 'input1' has values"),
        ({"shape": lambda output: ()}, "nothing supplies 'output'"),
        ({"terms": lambda weight: 1}, "nothing supplies 'weight'"),
        ({"inputs": {"input": tensor("in_out_t")}}, "nothing supplies 'input1' to doubled"),
        ({"outputs": {"output": tensor("out_t")}}, "it has no 'out_t'"),
        ({"inputs": {"input1": tensor("in_out_t", unsigned_if="unsigned")}}, "it has no 'unsigned'"),
        ({"attributes": {"acc_type": Attribute("type", binds="acc_t")}}, "it has no 'acc_t'"),
        ({"rank_limited": ("ouptut",)}, "it has no 'ouptut'"),
        ({"stated": ("out_t",)}, "it has no 'out_t'"),
        ({"types": rows("in_out_t mode needs\nint8 FAST PRO-INT")}, "it has no 'mode'"),
    ],
)
def test_a_name_that_nothing_supplies_is_an_error_at_once(declared, message):
    with pytest.raises(TypeError, match=f"DOUBLED is wrongly declared: .*{message}"):
        unary(**{"section": "2.6.99", "types": INTEGERS} | declared)(doubled)


@pytest.mark.parametrize(
    ("declared", "keywords"),
    [
        ({"since": "1.1"}, {}),
        ({"types": rows("in_out_t needs\nint8 PRO-INT", since="1.1")}, {}),
        ({"attributes": {"new": Attribute("flag", default=False, since="1.1")}}, {"new": True}),
    ],
)
def test_what_a_later_version_added_is_unsupported(declared, keywords):
    later = unary(**{"section": "2.6.99", "types": INTEGERS} | declared)(doubled)
    with pytest.raises(tosa.Violation, match=r"doubled\.unsupported.*needs=TOSA 1\.1"):
        later(np.int8([3]), **keywords)
    assert later(np.int8([3]), **keywords, target=tosa.Target(version="1.1")).item() == 6


def test_each_operator_has_an_opcode_and_a_section_of_its_own():
    assert OPERATORS.keys() <= OPCODES.keys()
    assert len(set(OPCODES.values())) == len(OPCODES)
    assert len({each.section for each in OPERATORS.values()}) == len(OPERATORS)
    assert [each for group in tosa.ops.GROUPS.values() for each in group] == list(OPERATORS.values())


@pytest.mark.parametrize("plain", [False, True])
def test_a_tensor_carries_its_type_in_and_out(plain):
    seen = []

    @operator(
        section="2.14.99",
        inputs={"input1": tensor("in_out_t")},
        outputs={"output": tensor("in_out_t")},
        types=tosa.ops.identity.rows,
        shape=tosa.ops.identity.shape,
    )
    def watch(input1):
        seen.append(input1.attrs["tosa_type"] if plain else input1.type.name)
        return input1

    names = ["int4", "int8", "int48"]
    with tosa.plain(plain):
        assert [watch([1], in_out_t=name).attrs["tosa_type"] for name in names] == seen == names
