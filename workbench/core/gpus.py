"""GPUs that one can buy, and their rates and latencies. docs/estimates.md cites each figure."""

from dataclasses import dataclass
from typing import NamedTuple

from workbench.core import targets
from workbench.core.targets import KIB, Target
from workbench.errors import OptionError, unknown

# Lanes of one multiprocessor for FP32, FP64 and FP16, by architecture. Any other has 128, 2 and 128.
_LANES = {
    **dict.fromkeys((50, 52, 61), (128, 4, 128)),
    **dict.fromkeys((53, 62), (128, 4, 256)),
    **dict.fromkeys((60, 70), (64, 32, 128)),
    **dict.fromkeys((72, 75), (64, 2, 128)),
    80: (64, 32, 256),
    90: (128, 64, 256),
    100: (128, 64, 128),
}


class MemorySystem(NamedTuple):
    """What an architecture's memory costs, in a multiprocessor's cycles."""

    l1_bytes: int
    """The size of L1, of which shared memory takes its part."""
    request_cycles: int
    """The cycles that the load/store units need for a warp's 32 addresses."""
    wavefront_cycles: int
    """The cycles that L1 needs to deliver 128 bytes."""
    l2_bytes_a_cycle: int
    """The measured bandwidth of L2, for each multiprocessor."""
    latencies: tuple[int, int, int]
    """The measured latencies of L1, L2 and the GPU's memory."""


_MEMORY_SYSTEMS = {
    70: MemorySystem(128 * KIB, 1, 1, 22, (28, 212, 430)),
    75: MemorySystem(96 * KIB, 2, 2, 20, (32, 188, 430)),
    80: MemorySystem(192 * KIB, 1, 1, 35, (33, 206, 550)),
    86: MemorySystem(128 * KIB, 2, 1, 20, (33, 250, 550)),
    89: MemorySystem(128 * KIB, 2, 1, 16, (34, 274, 620)),
    90: MemorySystem(256 * KIB, 1, 1, 30, (32, 280, 680)),
}


@dataclass(frozen=True)
class GpuSpecification:
    name: str
    target: Target
    multiprocessors: int
    hertz: float
    bandwidth: float
    """The bandwidth of its memory, in bytes a second."""
    tensor: float | None = None
    """Flops of its tensor cores on dense FP16."""
    l2_bytes: int = 4 << 20

    @property
    def lanes(self) -> dict[str, int]:
        """The lanes of one multiprocessor, for each precision."""
        return dict(zip(("FP32", "FP64", "FP16"), _lanes(self.target), strict=True))

    @property
    def memory_system(self) -> MemorySystem:
        return _MEMORY_SYSTEMS[like(self.target).target.version]

    @property
    def peaks(self) -> dict[str, float]:
        """Flops a second, with a fused multiply-add as two."""
        peaks = {kind: 2 * count * self.multiprocessors * self.hertz for kind, count in self.lanes.items()}
        return peaks | ({"tensor": self.tensor} if self.tensor else {})


def _gpu(name: str, version: int, count: int, ghz: float, gb: int, teraflops: float, l2_mib: float) -> GpuSpecification:
    return GpuSpecification(
        name=name,
        target=targets.named(f"sm_{version}"),
        multiprocessors=count,
        hertz=ghz * 1e9,
        bandwidth=gb * 1e9,
        tensor=teraflops * 1e12,
        l2_bytes=int(l2_mib * (1 << 20)),
    )


KNOWN = {
    gpu.name: gpu
    for gpu in (  # the first of an architecture stands for it
        _gpu("T4", 75, 40, 1.59, 320, 65, 4),
        _gpu("L4", 89, 58, 2.04, 300, 121, 48),
        _gpu("A100", 80, 108, 1.41, 1555, 312, 40),
        _gpu("H100", 90, 132, 1.98, 3350, 989.4, 50),
        _gpu("RTX 4090", 89, 128, 2.52, 1008, 165.2, 72),
        _gpu("V100", 70, 80, 1.53, 900, 125, 6),
        _gpu("RTX 2080 Ti", 75, 68, 1.545, 616, 53.8, 5.5),
        _gpu("RTX 3090", 86, 82, 1.695, 936, 71, 6),
        _gpu("RTX 3070", 86, 46, 1.725, 448, 40.6, 4),
        _gpu("A4000", 86, 48, 1.56, 448, 76.7, 4),
        _gpu("A6000", 86, 84, 1.8, 768, 154.8, 6),
        _gpu("A40", 86, 84, 1.74, 696, 149.7, 6),
        _gpu("L40", 89, 142, 2.49, 864, 181, 96),
        _gpu("A100 80GB", 80, 108, 1.41, 2039, 312, 40),
        _gpu("H100 PCIe", 90, 114, 1.755, 2000, 756, 50),
    )
}
_DRIVER_NAMES = {
    "Tesla T4": "T4",
    "L4": "L4",
    "A100-SXM4-40GB": "A100",
    "A100-PCIE-40GB": "A100",
    "H100 80GB HBM3": "H100",
    "A100-SXM4-80GB": "A100 80GB",
    **{f"Tesla V100-SXM2-{size}GB": "V100" for size in (16, 32)},
    **{f"GeForce {name}": name for name in ("RTX 2080 Ti", "RTX 3070", "RTX 3090", "RTX 4090")},
    **{f"RTX {name}": name for name in ("A4000", "A6000")},
    **{name: name for name in ("A40", "L40", "H100 PCIe")},
}


def named(name: str) -> GpuSpecification:
    if not (gpu := next((p for p in KNOWN.values() if _normalized(p.name) == _normalized(str(name))), None)):
        raise OptionError(unknown("GPU", str(name), KNOWN))
    return gpu


def within(description: str) -> GpuSpecification | None:
    """The first known GPU whose name occurs in a driver's, as `A100` does in `NVIDIA A100-SXM4-80GB`."""
    words = f" {description.replace('-', ' ')} "
    return next((gpu for gpu in KNOWN.values() if f" {gpu.name} " in words), None)


def exactly(description: str) -> GpuSpecification | None:
    """The known GPU that a driver's name stands for. A laptop's RTX 4090 is none, since its peaks are lower."""
    return KNOWN.get(_DRIVER_NAMES.get(description.removeprefix("NVIDIA "), ""))


def like(target: Target) -> GpuSpecification:
    """A GPU of the target's architecture, or else of the nearest one whose FP64 is as fast, or as slow."""

    def distance(gpu: GpuSpecification) -> tuple[bool, int]:
        return (gpu.lanes["FP64"] > 4) != (_lanes(target)[1] > 4), abs(gpu.target.version - target.version)

    return min(KNOWN.values(), key=distance)


def _lanes(target: Target) -> tuple[int, int, int]:
    return _LANES.get(target.version, (128, 2, 128))


def _normalized(name: str) -> str:
    return name.upper().replace(" ", "").removeprefix("RTX")
