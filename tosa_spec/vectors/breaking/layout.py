"""Breaking the rules on axes, broadcasting, indices and the data-layout operators."""

from collections.abc import Iterator
from dataclasses import replace

from tosa_spec.pseudocode import Layout
from tosa_spec.vectors.breaking.arguments import remade
from tosa_spec.vectors.breaking.probe import Probe, breaks, inside, outside
from tosa_spec.vectors.building.case import Case, Of


def _last(case: Case) -> str:
    return [name for name, argument in case.operator.inputs.items() if argument.kind == "tensor"][-1]


@breaks("axis-range")
def axis_range(case: Case) -> Iterator[Probe]:
    # The output is what it would be if -1 meant the last axis.
    last = {"argmax": (2,), "concat": (2, 6), "reverse": (2, 3)}.get(case.operator.owner, (2, 1))
    yield outside(case.but(axis=-1).giving(last), "negative")
    yield outside(case.but(axis=2).giving(case.shape), "rank")
    if case.operator.owner in ("reduce_all", "reduce_any"):  # random lines could all come out false
        case = case.but(input=[[1, 1, 1], [0, 1, 0], [0, 0, 0]])
    yield inside(case.but(axis=1))


@breaks("ranks-differ")
def ranks_differ(case: Case) -> Iterator[Probe]:
    """numpy would broadcast these."""
    yield outside(replace(remade(case.shaped(3, 3), _last(case), shape=(3,)), held=(_last(case),)).giving((3, 3)))


@breaks("not-broadcastable")
def not_broadcastable(case: Case) -> Iterator[Probe]:
    """One size is a multiple of the other, as some libraries allow."""
    yield outside(replace(remade(case.shaped(2, 4), _last(case), shape=(2, 2)), held=(_last(case),)))


@breaks("no-inputs")
def no_inputs(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input1=[]))


@breaks("concat.ranks-differ")
def concat_ranks(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input1=[Of(), Of(shape=(2, 3, 1))]).giving((2, 6)))


@breaks("sizes-differ")
def sizes_differ(case: Case) -> Iterator[Probe]:
    yield outside(case.but(input1=[Of(), Of(), Of(shape=(1, 3))]))


@breaks("pad.negative-padding")
def negative_padding(case: Case) -> Iterator[Probe]:
    yield outside(case.but(padding=[0, 0, -1, 0]), "before")
    yield outside(case.but(padding=[0, 0, 0, -1]), "after")


@breaks("element-count")
def element_count(case: Case) -> Iterator[Probe]:
    yield outside(case.but(shape=[7]), "more")
    yield outside(case.but(shape=[2, 2]), "fewer")
    yield outside(case.but(shape=[3, -1]).giving((3, 2)), "minus-one")


@breaks("negative-start")
def negative_start(case: Case) -> Iterator[Probe]:
    yield outside(case.but(start=[0, -1], size=[2, 1]))


@breaks("size-below-one")
def size_below_one(case: Case) -> Iterator[Probe]:
    yield outside(case.but(start=[0, 0], size=[2, 0]), "zero")
    yield outside(case.but(start=[0, 0], size=[2, -1]).giving((2, 3)), "minus-one")


@breaks("past-end")
def past_end(case: Case) -> Iterator[Probe]:
    yield outside(case.but(start=[0, 2], size=[2, 2]))
    yield inside(case.but(start=[0, 2], size=[2, 1]))


@breaks("not-a-permutation")
def not_a_permutation(case: Case) -> Iterator[Probe]:
    for label, perms in {"twice": (1, 1), "negative": (-1, 0), "rank": (2, 0), "short": (0,)}.items():
        yield outside(case.shaped(3, 3).but(perms=perms).giving((3, 3)), label)


@breaks("index-range")
def index_range(case: Case) -> Iterator[Probe]:
    case, last = case.but(N=1, W=2), case.size("K") - 1
    yield outside(case.but(indices=[[0, -1]]), "low")
    yield outside(case.but(indices=[[0, last + 1]]), "high")
    yield inside(case.but(indices=[[last, 0]]))


@breaks("duplicate-index")
def duplicate_index(case: Case) -> Iterator[Probe]:
    yield outside(case.but(N=1, W=3, indices=[[2, 0, 2]]))
    yield inside(case.but(W=2, indices=[[2, 0], [2, 0]]))


@breaks("wrong-outputs")
def wrong_outputs(case: Case) -> Iterator[Probe]:
    yield outside(replace(case, declared=lambda outputs: [Layout(x.type, x.shape[::-1]) for x in outputs]))
