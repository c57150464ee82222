"""What an implementation supports: profiles, extensions and a level."""

from collections.abc import Iterable
from dataclasses import dataclass

from tosa_spec.refusal import Refusal


@dataclass(frozen=True)
class Level:
    name: str
    MAX_RANK: int
    MAX_KERNEL: int
    MAX_STRIDE: int
    MAX_SCALE: int
    MAX_LOG2_SIZE: int
    MAX_NESTING: int
    MAX_TENSOR_LIST_SIZE: int


LEVELS = {
    "8k": Level("8k", 6, 8192, 8192, 256, 31, 6, 64),
    "none": Level("none", 32, 2**31 - 1, 2**31 - 1, 2048, 63, 256, 256),
}
ARM_LEVEL_NAMES = {"8k": "EIGHTK", "none": "NONE"}  # as Arm's tools spell them

PROFILES = ("PRO-INT", "PRO-FP")

# Each extension, with the profiles that it can extend.
EXTENSIONS = {
    "EXT-INT16": ("PRO-INT",),
    "EXT-INT4": ("PRO-INT",),
    "EXT-BF16": ("PRO-FP",),
    "EXT-FP8E4M3": ("PRO-FP",),
    "EXT-FP8E5M2": ("PRO-FP",),
    "EXT-FFT": ("PRO-FP",),
    "EXT-VARIABLE": PROFILES,
    "EXT-CONTROLFLOW": PROFILES,
    "EXT-DYNAMIC": PROFILES,
    "EXT-DOUBLEROUND": ("PRO-INT",),
    "EXT-INEXACTROUND": ("PRO-INT",),
}


@dataclass(frozen=True)
class Target:
    """The default is level 8K with every profile and extension."""

    level: Level = LEVELS["8k"]
    features: frozenset[str] = frozenset((*PROFILES, *EXTENSIONS))
    version: str = "1.0"  # of TOSA. Whatever a later one added is unsupported.

    @classmethod
    def of(
        cls, level: str = "8k", profiles: Iterable[str] | str = PROFILES, without: Iterable[str] | str = ()
    ) -> "Target":
        """Name a target as the command line does: `Target.of("none", profiles="int", without=["dynamic"])`."""
        if level.lower() not in LEVELS:
            raise Refusal(f"unknown level {level!r}; expected one of {', '.join(LEVELS)}")
        chosen = feature_names(profiles, PROFILES)
        extensions = {name for name, extends in EXTENSIONS.items() if chosen.intersection(extends)}
        return cls(LEVELS[level.lower()], chosen | (extensions - feature_names(without, EXTENSIONS)))


def feature_names(names: Iterable[str] | str, known: Iterable[str]) -> frozenset[str]:
    """The full names of profiles or extensions given as `dynamic`, `EXT-DYNAMIC` or `tosa-ext-dynamic`."""
    spellings = {spelling: name for name in known for spelling in (name, name[4:], f"TOSA-{name}")}
    try:
        return frozenset(spellings[name.upper()] for name in ([names] if isinstance(names, str) else names))
    except KeyError as unknown:
        expected = ", ".join(name[4:].lower() for name in known)
        raise Refusal(f"unknown name {str(unknown).lower()}; expected one of {expected}") from None


DEFAULT_TARGET = Target()
