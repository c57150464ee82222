"""The digests hold, whatever the machine. tests/book/test_spoiled.py shows that they notice one wrong bit."""

import os
import subprocess
import sys

import numpy as np
import pytest
from numpy._core._multiarray_umath import __cpu_dispatch__

from tosa_spec import vectors
from tosa_spec.declaration import CheckedCall, Trait
from tosa_spec.engine.tensors import Tensor
from tosa_spec.ops import names_with
from tosa_spec.vectors import digests
from tosa_spec.vectors.suite import OWNERS
from tosa_spec.vectors.valid import dot_products

INEXACT = [*sorted(names_with(Trait.MATHS_LIBRARY)), *dot_products.SIZES]


@pytest.mark.parametrize("owner", OWNERS)
def test_the_committed_digests_hold(owner, capsys):
    vectors.check(owner)
    assert capsys.readouterr().out.startswith(f"Every vector for {owner} matches its verdict and digest")


def test_no_two_vectors_share_a_name():
    assert [vector.name for vector in vectors.generate()] == list(digests.committed())


@pytest.mark.parametrize("name", INEXACT)
def test_few_elements_are_too_near_a_tie_to_count(name):
    """Of those that are not zero anyway, in the type that has the most bits."""
    kept = total = 0
    for vector in vectors.generate(name, types="fp32", kinds="valid"):
        for computed in vector.computed:
            kept += sum(map(np.count_nonzero, digests.settled(computed)))
            total += sum(map(np.count_nonzero, computed.outputs))
    assert kept > 0.8 * total  # a short sum is often an exact tie


@pytest.mark.parametrize("name", INEXACT)
def test_another_library_may_differ_in_the_last_bits_of_float64(name, monkeypatch):
    from tosa_spec.numerics import convert

    reference, compute, random = CheckedCall.reference, CheckedCall.compute, np.random.default_rng(0)

    def disturbed(call, inputs):
        noise = 2.0**-50 * random.choice((-1, 1))
        return [Tensor(x.dims, x.data * (1 + noise)) for x in reference(call, inputs)]

    def rounded(call, inputs, **context):
        if not call.outputs[0].type.is_float:
            return compute(call, inputs, **context)
        return [Tensor(x.dims, convert(np.asarray(x.data), call.outputs[0].type)) for x in disturbed(call, inputs)]

    monkeypatch.setattr(CheckedCall, "reference", disturbed)
    monkeypatch.setattr(CheckedCall, "compute", rounded)
    vectors.check(name)


def test_the_digests_hold_without_simd_and_with_the_plainest_blas():
    plain = {"NPY_DISABLE_CPU_FEATURES": " ".join(__cpu_dispatch__), "OPENBLAS_CORETYPE": "Prescott"}
    plain |= {"GLIBC_TUNABLES": "glibc.cpu.hwcaps=-AVX2,-FMA,-AVX512F", "PYTHONHASHSEED": "1"}
    program = "from tosa_spec.vectors import check, suite\nfor owner in suite.OWNERS: check(owner)"
    ran = subprocess.run([sys.executable, "-c", program], env=os.environ | plain, capture_output=True, text=True)
    assert ran.returncode == 0, ran.stderr
