"""cuRAND's host API. The numbers have the right distributions, and are not those of NVIDIA's generators."""

import struct
from dataclasses import dataclass
from typing import TYPE_CHECKING

from workbench.host.cudart.failure import Failure
from workbench.host.cudart.state import Calls, State, serves, serves_shim
from workbench.host.events import Remark
from workbench.host.server import Int
from workbench.system import serving

if TYPE_CHECKING:
    from workbench.host.cudart.random_numbers import RandomSequence

_STATUSES = {"NOT_INITIALIZED": 101, "TYPE_ERROR": 103, "OUT_OF_RANGE": 104, "LENGTH_NOT_MULTIPLE": 105}
_FIRST_QUASI, _FIRST_WIDE, _MOST_DIMENSIONS = 200, 203, 20_000
_DIRECTION_DIMENSIONS = 1024  # that `curandGetDirectionVectors32` gives
# The distribution and the type of each call's numbers, by what follows `curandGenerate` in its name.
_PLAIN = {"": ("bits", "uint32"), "LongLong": ("bits", "uint64")}
_PLAIN |= {"Uniform": ("uniform", "float32"), "UniformDouble": ("uniform", "float64")}
_WITH_MOMENTS = {
    "Normal": ("normal", "float32"),
    "NormalDouble": ("normal", "float64"),
    "Poisson": ("poisson", "uint32"),
}
_WITH_MOMENTS |= {"LogNormal": ("lognormal", "float32"), "LogNormalDouble": ("lognormal", "float64")}
_DIFFERENT = "cuRAND's host API gives other numbers on the CPU device than on a GPU, with the same distributions"


def _failure(status: str, reason: str) -> Failure:
    return Failure((_STATUSES[status], f"CURAND_STATUS_{status}"), reason)


@dataclass
class _Generator:
    type: int
    is_on_host: bool
    sequence: "RandomSequence"
    stream: int = 0


class Curand(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._generators: dict[int, _Generator] = {}
        serving.notify(Remark(_DIFFERENT))

    @serves("CreateGenerator", "CreateGeneratorHost", prefix="curand")
    def create(self, out: int, type: Int) -> None:
        from workbench.host.cudart.random_numbers import RandomSequence  # NumPy is slow to load

        generator = _Generator(type, self.state.call.endswith("Host"), RandomSequence(is_quasi=type >= _FIRST_QUASI))
        self._generators[handle := self.context.new_handle()] = generator
        self.channel.put(out, "Q", handle)

    def _generator(self, handle: int, is_quasi: bool | None = None) -> _Generator:
        if not (generator := self._generators.get(handle)):
            raise _failure("NOT_INITIALIZED", "its generator was never created, or has been destroyed")
        if is_quasi not in (None, generator.sequence.is_quasi):
            raise _failure("TYPE_ERROR", f"its generator is not {'quasirandom' if is_quasi else 'pseudorandom'}")
        return generator

    @serves("DestroyGenerator", prefix="curand")
    def destroy(self, handle: int) -> None:
        self._generator(handle)
        del self._generators[handle]

    @serves("SetGeneratorOrdering", "GenerateSeeds", prefix="curand")
    def prepare(self, handle: int) -> None:
        self._generator(handle)

    @serves("SetStream", prefix="curand")
    def set_stream(self, handle: int, stream: int) -> None:
        self._generator(handle).stream = stream

    @serves("SetPseudoRandomGeneratorSeed", prefix="curand")
    def set_seed(self, handle: int, seed: int) -> None:
        self._generator(handle, is_quasi=False).sequence.restart(seed=seed)

    @serves("SetGeneratorOffset", prefix="curand")
    def set_offset(self, handle: int, offset: int) -> None:
        self._generator(handle).sequence.restart(offset=offset)

    @serves("SetQuasiRandomGeneratorDimensions", prefix="curand")
    def set_dimensions(self, handle: int, count: Int) -> None:
        if not 1 <= count <= _MOST_DIMENSIONS:
            raise _failure("OUT_OF_RANGE", f"a generator has 1 to {_MOST_DIMENSIONS:,} dimensions")
        self._generator(handle, is_quasi=True).sequence.restart(dimensions=count)

    @serves_shim("curandGetDirectionVectors")
    def direction_vectors(self, out: int, bits: int) -> None:
        from workbench.host.cudart.random_numbers import directions

        table = directions(_DIRECTION_DIMENSIONS)[:, :bits] >> (64 - bits)
        self.channel.write(out, table.astype(f"uint{bits}").tobytes())

    @serves(*_PLAIN, prefix="curandGenerate")
    @serves_shim(*(f"curandGenerate{name}" for name in _WITH_MOMENTS))
    def generate(self, handle: int, out: int, count: int, mean: int, deviation: int) -> None:
        from workbench.host.cudart.operands import Operands
        from workbench.host.numbers import Strides

        generator, name = self._generator(handle), self.state.call.removeprefix("curandGenerate")
        (distribution, type), sequence = (_PLAIN | _WITH_MOMENTS)[name], generator.sequence
        if distribution == "bits" and (type == "uint64") != (generator.type >= _FIRST_WIDE):
            raise _failure("TYPE_ERROR", "its generator makes numbers of another width")
        multiple = sequence.dimensions if sequence.is_quasi else 2 if "normal" in distribution else 1
        if count % multiple:
            raise _failure(
                "LENGTH_NOT_MULTIPLE", f"it is asked for {count:,} numbers, which is no multiple of {multiple}"
            )
        moments = struct.unpack("<2d", struct.pack("<2Q", mean, deviation))

        def work(stream: int) -> None:
            with Operands(self.state, stream) as operands:
                target = operands.write("the output", Strides(out, type, [count], [1]))
                target[...] = sequence.draw(distribution, type, count, *moments)

        if generator.is_on_host:
            self.channel.write(out, sequence.draw(distribution, type, count, *moments).tobytes())
        elif count and not self.state.fault:
            self.state.submit(generator.stream, "Kernel", work)
            self.state.has_used_a_library = True
