"""The GPUs that a source can be checked for, and their limits.

Where the figures come from:

- NVIDIA: threads, grids and shared memory from CCCL's `cuda/__device/arch_traits.h`. Parameter sizes
  and the first architecture with dp4a are what NVRTC accepts.
- AMD: LDS size from LLVM's AMDGPU back end. No hard limit on arguments is known, so 4096 bytes, the
  figure that portable code keeps to, draws only a warning.
- Intel: the platform tables and the `ErrorCheck` pass of the Intel Graphics Compiler, which sums
  arguments without the padding between them.
- `opencl` stands for no product: it has every feature, and the largest limits in this table.
"""

from dataclasses import dataclass, replace
from typing import Literal, NamedTuple

from workbench.errors import OptionError, unknown

KIB = 1024
_FIRST_WITH_FEATURES = {"a": 90, "f": 100}


class Multiprocessor(NamedTuple):
    """The warps, blocks and shared memory that one multiprocessor can hold at a time."""

    warps: int
    blocks: int
    shared_bytes: int


_TURING = Multiprocessor(32, 16, 64 * KIB)


@dataclass(frozen=True)
class Target:
    name: str
    vendor: Literal["nvidia", "amd", "intel", "generic"]
    example: str
    """A well-known product, for menus and messages."""
    argument_bytes: int
    static_shared_bytes: int
    shared_bytes: int
    """The most static and dynamic shared memory that one block can have together, after opting in."""
    fp64: bool = True
    dp4a: bool = True
    block_threads: int = 1024
    block: tuple[int, int, int] = (1024, 1024, 64)
    grid: tuple[int, int, int] = (2**31 - 1, 65535, 65535)
    multiprocessor: Multiprocessor = _TURING
    """The limits of a multiprocessor. A target that is not NVIDIA's has those of `cuda_arch`."""
    features: str = ""
    """The suffix of `sm_90a` or `sm_100f`, which allows the instructions of one architecture or family alone."""

    def with_features_of(self, asked: "Target") -> "Target":
        """This target with the suffix of `asked`, if code for that one runs here."""
        is_family = (
            asked.features == "f" and asked.version // 10 == self.version // 10 and asked.version <= self.version
        )
        return replace(self, features=asked.features) if asked.name == self.name or is_family else self

    @property
    def cuda_arch(self) -> str:
        """The architecture that CUDA is compiled for when this is the target."""
        return self.name + self.features if self.vendor == "nvidia" else "sm_75"

    @property
    def version(self) -> int:
        """The compute capability of `cuda_arch` as a number, such as 86."""
        return int(self.cuda_arch[3:].removesuffix(self.features))

    @property
    def amd_arch(self) -> str:
        """The architecture that HIP is parsed for when this is the target."""
        return self.name if self.vendor == "amd" else "gfx90a"


def _nvidia(version: int, shared_kib: int, example: str, warps: int, blocks: int, all_shared_kib: int) -> Target:
    """An NVIDIA target. `shared_kib` is a block's limit, and the last three arguments are a multiprocessor's."""
    return Target(
        name=f"sm_{version}",
        vendor="nvidia",
        example=example,
        argument_bytes=32764 if version >= 70 else 4096,
        static_shared_bytes=48 * KIB,
        shared_bytes=shared_kib * KIB,
        dp4a=version >= 61,
        multiprocessor=Multiprocessor(warps, blocks, all_shared_kib * KIB),
    )


def _amd(name: str, example: str) -> Target:
    return Target(name, "amd", example, 4096, 64 * KIB, 64 * KIB, block=(1024, 1024, 1024))


def _intel(name: str, example: str, local_kib: int, *, fp64: bool, dp4a: bool) -> Target:
    local = local_kib * KIB
    return Target(f"intel-{name}", "intel", example, 2048, local, local, fp64, dp4a, block=(1024, 1024, 1024))


TARGETS = {
    target.name: target
    for target in (
        _nvidia(50, 48, "GTX 750", 64, 32, 64),
        _nvidia(52, 48, "GTX 980", 64, 32, 96),
        _nvidia(53, 48, "Jetson Nano", 64, 32, 64),
        _nvidia(60, 48, "P100", 64, 32, 64),
        _nvidia(61, 48, "GTX 1080", 64, 32, 96),
        _nvidia(62, 48, "Jetson TX2", 64, 32, 64),
        _nvidia(70, 96, "V100", 64, 32, 96),
        _nvidia(72, 96, "Jetson Xavier", 64, 32, 96),
        _nvidia(75, 64, "T4", 32, 16, 64),
        _nvidia(80, 163, "A100", 64, 32, 164),
        _nvidia(86, 99, "RTX 3090", 48, 16, 100),
        _nvidia(87, 163, "Jetson Orin", 48, 16, 164),
        _nvidia(89, 99, "L4, RTX 4090", 48, 24, 100),
        _nvidia(90, 227, "H100", 64, 32, 228),
        _nvidia(100, 227, "B200", 64, 32, 228),
        _nvidia(103, 227, "B300", 64, 32, 228),
        _nvidia(110, 227, "Jetson Thor", 48, 24, 228),
        _nvidia(120, 99, "RTX 5090", 48, 24, 100),
        _nvidia(121, 99, "GB10", 48, 24, 100),
        _amd("gfx90a", "MI250"),
        _amd("gfx942", "MI300"),
        _amd("gfx1100", "RX 7900"),
        _intel("gen9", "HD Graphics 630", 64, fp64=True, dp4a=False),
        _intel("gen12lp", "Iris Xe", 64, fp64=False, dp4a=True),
        _intel("dg2", "Arc A770", 64, fp64=False, dp4a=True),
        _intel("pvc", "Data Center GPU Max", 128, fp64=True, dp4a=True),
        Target("opencl", "generic", "every feature", 32764, 227 * KIB, 227 * KIB, block=(1024, 1024, 1024)),
    )
}


def named(name: str) -> Target:
    """The target with a name, less a suffix that its architecture does not have. Raises OptionError."""
    if (features := name[-1:]) in _FIRST_WITH_FEATURES and name.startswith("sm_") and name[:-1] in TARGETS:
        target = TARGETS[name[:-1]]
        return replace(target, features=features) if target.version >= _FIRST_WITH_FEATURES[features] else target
    if name not in TARGETS:
        raise OptionError(unknown("target", name, TARGETS))
    return TARGETS[name]


def for_capability(major: int, minor: int) -> Target:
    """The target of an NVIDIA GPU; for one that the table lacks, the newest that is not newer."""
    versions = [t.version for t in TARGETS.values() if t.vendor == "nvidia"]
    return TARGETS[f"sm_{max((v for v in versions if v <= 10 * major + minor), default=min(versions))}"]
