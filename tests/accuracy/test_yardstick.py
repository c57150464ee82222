"""Judging by rounding noise: compliant implementations pass, and faults do not."""

import json

import numpy as np
import pytest

import tosa_spec as tosa
from tests.accuracy import devices
from tests.accuracy.devices import DTYPES, Device, Network
from tests.accuracy.trials import Trial, graph_of, judged, of_data_set
from tosa_spec.compliance import yardstick

CONVOLVING = devices.cnn, devices.classifier, devices.quantized  # only these have a choice of accumulator
NETWORKS = [
    pytest.param(layers, type, acc, id=f"{layers.__name__}-{type}-{acc}")
    for layers in devices.NETWORKS
    for type, acc in devices.PRECISIONS
    if (type, acc) != ("fp16", "fp32") or layers in CONVOLVING
]
RANDOM = np.random.default_rng(0)


def faults(network):
    """Each one that changes the result, by name."""
    type, acc = network.type, network.acc
    right = network(Device(type, acc))
    # In 16 bits, no operand is so coarse as to stand out from what the functions' bounds allow.
    in_products = devices.IN_PRODUCTS + ((devices.coarse_operand,) if type == "fp32" else ())
    wrong = {fault.__name__: network(Device(type, acc, fault=fault)) for fault in in_products}
    for name, fault in devices.IN_OUTPUT.items():
        wrong[name] = fault(right.astype(np.float64), type).astype(right.dtype)
    return {name: result for name, result in wrong.items() if not np.array_equal(result, right)}


@pytest.mark.parametrize(("layers", "type", "acc"), NETWORKS)
def test_compliant_implementations_pass_and_faults_fail(layers, type, acc):
    network = Network(layers, type, acc, seed=0)
    results = {name: network(Device(type, acc, **options)) for name, options in devices.COMPLIANT.items()}
    assert [name for name, y in results.items() if not judged(network.graph, network.x, y).complies] == []
    wrong = faults(network)
    assert len(wrong) >= 5
    assert [name for name, y in wrong.items() if judged(network.graph, network.x, y).complies] == []


@pytest.mark.parametrize(("type", "acc"), devices.PRECISIONS)
@pytest.mark.parametrize("layers", [devices.cnn, devices.transformer])
def test_the_same_with_as_few_runs_as_a_large_network_gets(monkeypatch, layers, type, acc):
    monkeypatch.setattr(yardstick, "WORK", 0)
    test_compliant_implementations_pass_and_faults_fail(layers, type, acc)


def test_the_report_says_what_was_measured():
    network = Network(devices.leaky, "fp32", "fp32", seed=1)
    y = network(Device("fp32", "fp32"))
    right = judged(network.graph, network.x, y)
    assert right.complies and not right.proven and 0 < right.distance.rms < 1
    assert str(right).startswith("complies, as measured: the error is 0.")
    y[0, 2, 3] += 0.01
    wrong = judged(network.graph, network.x, y)
    assert (wrong.outside, wrong.proven, wrong.worst.element) == (1, False, {"D0": 0, "D1": 2, "D2": 3})
    assert json.loads(json.dumps(wrong.as_json(), allow_nan=False))["distance"]["largest"] > 1000


def long(b, x):
    """The same values, after more roundings than can be tried at their worst."""
    for factor in (3, 1 / 3, 5, 1 / 5, 7, 1 / 7):
        x = b.mul(x, np.full([1] * len(x.shape), factor, np.float32))
    return x


def short(b, x):
    return b.log(b.exp(x))


@pytest.mark.parametrize("before", [short, long])
class TestJumps:
    def test_select(self, before):
        def either(b, x):
            return b.add(b.select(b.greater(before(b, x), [1.1]), np.float32([100]), np.float32([0])), [0.5])

        graph = graph_of(either, shape=[3])
        answers = {(0.5, 100.5, 0.5): True, (100.5, 100.5, 0.5): True, (37, 100.5, 0.5): False, (0.5, 0.5, 0.5): False}
        assert {y: judged(graph, [1.1, 1.2, 1], y).complies for y in answers} == answers

    def test_a_sum_of_many_choices_keeps_to_their_steps(self, before):
        def count(b, x):
            return b.reduce_sum(b.select(b.greater(before(b, x), [1.1]), np.float32([100]), np.float32([0])), axis=0)

        graph = graph_of(count, shape=[20])
        assert [judged(graph, [1.1] * 20, [y]).complies for y in (0, 900, 937, 2000)] == [True, True, False, True]

    def test_an_index(self, before):
        graph = graph_of(lambda b, x: b.reshape(b.argmax(before(b, x), axis=0), [1]), shape=[12])
        x = [1.1, -1] * 6
        assert [judged(graph, x, [index]).complies for index in range(12)] == [True, False] * 6

    def test_whole_numbers(self, before):
        graph = graph_of(lambda b, x: b.floor(b.mul(before(b, x), [2.0**22])), shape=[1])
        exact = int(np.float32(1.3) * 2**22)
        answers = [judged(graph, [1.3], [exact + step]).complies for step in (-1, 0, 0.5, 1, 100)]
        assert answers == [True, True, False, True, False]

    def test_a_branch(self, before):
        arms = {"then_graph": lambda b, x: b.mul(x, [10]), "else_graph": lambda b, x: b.negate(x)}
        arms = {name: graph_of(arm, shape=[1]) for name, arm in arms.items()}
        graph = graph_of(lambda b, x: b.cond_if(b.greater(before(b, x), [1.1]), [x], **arms)[0], shape=[1])
        assert [judged(graph, [1.1], [y]).complies for y in (11, -1.1, 4)] == [True, True, False]

    def test_a_nan_that_is_lost_is_proven_wrong(self, before):
        graph = graph_of(lambda b, x: b.reverse(b.mul(before(b, x), [0]), axis=0), shape=[2])
        assert judged(graph, [np.nan, 1], [-0.0, np.nan]).complies
        assert tosa.verify(graph, [[np.nan, 1]], [[0, 0]]).conclusion == "does not comply"
        assert not judged(graph, [np.nan, 1], [np.nan, np.nan]).complies

    def test_a_huge_element_hides_no_other(self, before):
        graph = graph_of(lambda b, x: b.exp(before(b, x)), shape=[3])
        x = np.float32([60, 1, -60])
        assert judged(graph, x, np.exp(x)).complies
        for at in (1, 2):
            assert not judged(graph, x, np.exp(x) * np.where(np.arange(3) == at, np.float32(1.01), 1)).complies


def test_exact_counting_has_no_noise():
    cond = graph_of(lambda b, x: b.greater([10], x), shape=[1])
    body = graph_of(lambda b, x: b.add(x, [1]), shape=[1])
    graph = graph_of(lambda b, x: b.while_loop([x], cond_graph=cond, body_graph=body)[0], shape=[1])
    assert [judged(graph, [0], [y]).complies for y in (9, 10, 11)] == [False, True, False]


def test_what_follows_one_rounding_is_proven():
    graph = graph_of(lambda b, x: b.abs(b.reverse(b.mul(x, [0]), axis=0)), shape=[2])
    assert tosa.verify(graph, [[np.inf, 1]], [[0, 0]]).conclusion == "does not comply"
    graph = graph_of(lambda b, x: b.abs(b.sin(x)), "fp16", [1])
    assert [judged(graph, [3], [y]).complies for y in (0, 0.3, 0.5)] == [True, True, False]


def test_an_overflow_may_happen_or_not_but_nothing_between():
    def root_of_square(b, x):
        return b.mul(b.mul(b.rsqrt(b.reduce_sum(b.mul(x, x), axis=1)), x), np.float16([[3]]))

    graph = graph_of(root_of_square, "fp16", [2, 1])
    answers = {(0, 0): True, (3, 3): True, (1.5, 1.5): False, (0, 3): False}
    assert {y: judged(graph, [[300], [400]], np.float16(y)[:, None]).complies for y in answers} == answers


def test_noise_that_could_hide_anything_hides_nothing():
    graph = graph_of(lambda b, x: b.mul(b.reduce_sum(x, axis=0), np.float16([3])), "fp16", [4000])
    assert [judged(graph, np.ones(4000), [y]).complies for y in (12000, 6144, 0)] == [True, True, False]


@pytest.mark.parametrize(("type", "channels"), [("fp16", 64), ("bf16", 256)])
def test_one_convolution_whose_rule_allows_anything(type, channels):
    x = RANDOM.normal(size=(1, 4, 4, channels)).astype(DTYPES[type])
    weight = (RANDOM.normal(size=(8, 3, 3, channels)) / (9 * channels) ** 0.5).astype(DTYPES[type])
    operands, acc = (x, weight, np.zeros(8, x.dtype)), "fp16" if type == "fp16" else "fp32"
    trial = Trial("conv2d", *operands, pad=[1] * 4, acc_type=acc)
    for options in devices.COMPLIANT.values():
        device = Device(type, acc, **options)
        assert trial.accepts(device.conv2d(*map(device.stored, operands), [1] * 4, acc).astype(x.dtype))
    (ours,) = trial.ours
    for wrong in (ours * 0, -ours, ours * x.dtype.type(1.25), np.full_like(ours, np.nan)):
        assert not trial.accepts(wrong)
    assert trial.allowed().contains(ours * 0).mean() > 0.9
    assert not tosa.diff(trial.graph, {trial.graph.main.outputs[0]: ours * 0}, trial.inputs)
    assert "allows nearly anything" in str(trial.judge(ours * x.dtype.type(1.25)))


def test_other_rules_that_allow_anything():
    ones = Trial("reduce_sum", np.ones(4096, np.float16), axis=0)
    assert [ones.accepts([y]) for y in (2048, 0, np.inf)] == [True, False, False]
    overflowing = Trial("reduce_sum", np.float16([60000, 60000, -60000]), axis=0)
    assert [overflowing.accepts([y]) for y in (np.inf, 0)] == [True, False]
    infinite = Trial("reduce_sum", np.float32([np.inf, 1]), axis=0)
    assert [infinite.accepts([y]) for y in (np.nan, 1, -np.inf)] == [True, False, False]
    image = np.float32([np.inf, 1, 2, 3]).reshape(1, 1, 4, 1)
    resize = Trial("resize", image, [1, 1, 1, 1], mode="NEAREST_NEIGHBOR")
    assert not resize.accepts(abs(image - 2)) and not resize.accepts(-image)
    product = Trial("reduce_product", np.ones(256, DTYPES["bf16"]), axis=0)
    assert [product.accepts([y]) for y in (1.0625, 0)] == [True, False]


def test_the_specifications_tests_are_final_on_its_data():
    trial = of_data_set(4, "matmul", np.zeros((1, 32, 2000), np.float16), np.zeros((1, 2000, 32), np.float16))
    allowed = trial.allowed()
    unit = (allowed.high - allowed.reference) / (2 * 2000)
    result = (allowed.reference + unit * 55 * np.resize([1, -1], unit.shape)).astype(np.float16)
    assert trial.judge(result).complies and trial.judge(result).proven


def test_an_output_that_was_not_given_is_no_pass():
    b = tosa.Builder()
    x = b.input("x", "fp32", [1])
    graph = b.build(b.abs(x, name="y"), b.negate(x, name="z"))
    verification = tosa.verify(graph, [[1]], {"y": [1]})
    assert not verification and verification.unseen == ["z"] and "z: not given" in str(verification)


def test_a_long_sum_in_fp16_is_not_excused_by_its_length():
    a, b = RANDOM.normal(size=(1, 4, 11008)).astype(np.float16), RANDOM.normal(size=(1, 11008, 16)).astype(np.float16)
    trial = Trial("matmul", a, b / np.float16(100))
    right = Device("fp16", "fp16").matmul(*(x.astype(np.float64) for x in trial.inputs.values())).astype(np.float16)
    assert [trial.accepts(right * np.float16(factor)) for factor in (1, 0, 1.3)] == [True, False, False]


@pytest.mark.parametrize("type", ["fp32", "fp16"])
@pytest.mark.parametrize("x", [[0.7] * 512 + [-0.4] * 512, [1] + [0.4] * 999], ids=["flat halves", "absorbed"])
def test_equal_terms_may_all_round_one_way(type, x):
    x = np.array([x] * 64) * np.where((np.arange(len(x)) > 0) & (x[0] == 1), np.finfo(DTYPES[type]).eps, 1)
    device = Device(type, type)
    graph = graph_of(lambda b, x: b.negate(b.reduce_sum(x, axis=1)), type, x.shape)
    x = device.stored(x)
    assert judged(graph, x, -device.reduce_sum(x, 1)).complies


def test_a_convolution_may_go_through_a_transform():
    x, weight = (RANDOM.normal(size=shape).astype(np.float32) for shape in [(1, 16, 16, 1), (1, 3, 3, 1)])
    x[0, :8], x[0, 12, 12] = 0, 300
    graph = graph_of(lambda b, x: b.abs(b.conv2d(x, weight, [0])), shape=x.shape)
    spectrum = np.fft.fft2(x.squeeze()) * np.fft.fft2(weight.squeeze()[::-1, ::-1], (16, 16))
    y = abs(np.fft.ifft2(spectrum).real[None, 2:, 2:, None])
    assert y.dtype == np.float32 and y[0, 0].any() and judged(graph, x, y).complies


def test_no_noise_passes_a_clamp():
    graph = graph_of(lambda b, x: b.reverse(b.clamp(long(b, x), min_val=0, max_val=1), axis=0), shape=[3])
    x, step = np.float32([2, 1, 0.5]), np.float32([0, 2**-23, 0])
    y = x[::-1].clip(0, 1)
    assert [judged(graph, x, y + sign * step).complies for sign in (-1, 1)] == [True, False]


def test_roundings_that_repeat_in_a_loop():
    def repeated(b, x):
        for _ in range(300):
            x = b.add(x, np.float16([0.1]))
        return x

    graph, x = graph_of(repeated, "fp16", [64]), np.linspace(64, 80, 64, dtype=np.float16)
    (y,) = graph.run([x]).arrays.values()
    assert judged(graph, x, np.where(np.arange(64) == 0, np.float16(94), y)).complies


def test_a_gross_fault_behind_a_jump_needs_no_long_search(monkeypatch):
    monkeypatch.setattr(yardstick, "WORK", 0)
    network, runs = Network(devices.quantized, "fp16", "fp16", seed=0), []
    rehearse = network.graph.rehearse
    monkeypatch.setattr(network.graph, "rehearse", lambda *a, **k: runs.append(1) or rehearse(*a, **k))
    assert not judged(network.graph, network.x, np.zeros_like(network.x)).complies
    assert len(runs) < 3 * yardstick.AFTER_JUMPS
