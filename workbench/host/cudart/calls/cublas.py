"""cuBLAS's handles and copies, and the parameters of its routines. blas.py has the arithmetic."""

from dataclasses import dataclass, replace

from workbench.host.cudart.calls.transfers import Transfers
from workbench.host.cudart.failure import Failure
from workbench.host.cudart.state import Calls, State, serves, serves_shim
from workbench.host.server import Int, signed

_STATUSES = {"SUCCESS": 0, "NOT_INITIALIZED": 1, "ALLOC_FAILED": 3, "INVALID_VALUE": 7, "MAPPING_ERROR": 11}
_STATUSES |= {"EXECUTION_FAILED": 13, "NOT_SUPPORTED": 15}
_TO_DEVICE, _TO_HOST = 1, 2  # as `cudaMemcpyKind` has them

_PRODUCT = "transa transb m n k alpha"
_GEMM = f"{_PRODUCT} A lda B ldb beta C ldc"
_GEMM_EX = f"{_PRODUCT} A Atype lda B Btype ldb beta C Ctype ldc"
_BATCHES = {
    "gemmBatched": f"{_GEMM} count",
    "gemmStridedBatched": f"{_PRODUCT} A lda strideA B ldb strideB beta C ldc strideC count",
}
_ROUTINES = {
    "gemm_v2": _GEMM,
    **_BATCHES,
    "geam": "transa transb m n alpha A lda beta B ldb C ldc",
    "gemv_v2": "transa m n alpha A lda x incx beta y incy",
    "axpy_v2": "n alpha x incx y incy",
    "copy_v2": "n x incx y incy",
    "scal_v2": "n alpha x incx",
    "dot_v2": "n x incx y incy result",
    "nrm2_v2": "n x incx result",
    "asum_v2": "n x incx result",
}
_FLOATS = {"S": "float32", "D": "float64"}
# The routine, the element type and the parameters after the handle, by what follows `cublas` in a call's name.
_CALLS = {
    **{x + name: (name[:4].rstrip("_"), type, text) for x, type in _FLOATS.items() for name, text in _ROUTINES.items()},
    **{f"I{x.lower()}amax_v2": ("amax", type, "n x incx result") for x, type in _FLOATS.items()},
    **{f"H{name}": ("gemm", "float16", text) for name, text in {"gemm": _GEMM, **_BATCHES}.items()},
    "SgemmEx": ("gemm", "float32", _GEMM_EX),
    "GemmEx": ("gemm", "", f"{_GEMM_EX} computation"),
    "GemmBatchedEx": ("gemm", "", f"{_GEMM_EX} count computation"),
    "GemmStridedBatchedEx": (
        "gemm",
        "",
        f"{_PRODUCT} A Atype lda strideA B Btype ldb strideB beta C Ctype ldc strideC count computation",
    ),
}
_WHOLE_WORDS = {"alpha", "beta", "A", "B", "C", "x", "y", "result", "strideA", "strideB", "strideC"}


def failure(status: str, reason: str, advice: str | None = None) -> Failure:
    return Failure((_STATUSES[status], f"CUBLAS_STATUS_{status}"), reason, advice)


@dataclass
class Handle:
    stream: int = 0
    has_device_scalars: bool = False
    math: int = 0


class Cublas(Calls):
    def __init__(self, state: State) -> None:
        super().__init__(state)
        self._handles: dict[int, Handle] = {}

    @serves("Create_v2", "LtCreate", prefix="cublas")
    def create(self, out: int) -> None:
        self._handles[handle := self.context.new_handle()] = Handle()
        self.channel.put(out, "Q", handle)

    def _handle(self, handle: int) -> Handle:
        if handle not in self._handles:
            raise failure("NOT_INITIALIZED", "its handle was never created, or has been destroyed")
        return self._handles[handle]

    @serves("Destroy_v2", "LtDestroy", prefix="cublas")
    def destroy(self, handle: int) -> None:
        self._handle(handle)
        del self._handles[handle]
        self.state.wait_for_device()

    @serves("SetWorkspace_v2", prefix="cublas")
    def set_workspace(self, handle: int) -> None:
        self._handle(handle)

    @serves("SetStream_v2", prefix="cublas")
    def set_stream(self, handle: int, stream: int) -> None:
        self._handle(handle).stream = stream

    @serves("GetStream_v2", prefix="cublas")
    def stream(self, handle: int, out: int) -> None:
        self.channel.put(out, "Q", self._handle(handle).stream)

    @serves("SetPointerMode_v2", prefix="cublas")
    def set_pointer_mode(self, handle: int, mode: Int) -> None:
        self._handle(handle).has_device_scalars = bool(mode)

    @serves("SetMathMode", prefix="cublas")
    def set_math_mode(self, handle: int, mode: Int) -> None:
        self._handle(handle).math = mode

    @serves_shim()
    def cublas_status_name(self, out: int, status: Int) -> None:
        name = next((name for name, code in _STATUSES.items() if code == status), "INTERNAL_ERROR")
        self.channel.write(out, f"CUBLAS_STATUS_{name}\0".encode())

    @serves("SetVector", "GetVector", prefix="cublas")
    def copy_vector(self, count: Int, size: Int, source: int, step: Int, to: int, to_step: Int) -> None:
        rows, columns = (count, Int(1)) if step == to_step == 1 else (Int(1), count)
        self.copy_matrix(rows, columns, size, source, Int(step * (rows or 1)), to, Int(to_step * (rows or 1)))

    @serves("SetMatrix", "GetMatrix", prefix="cublas")
    def copy_matrix(
        self, rows: Int, columns: Int, size: Int, source: int, leading: Int, to: int, to_leading: Int
    ) -> None:
        direction = Int(_TO_DEVICE if self.state.call.startswith("cublasSet") else _TO_HOST)
        if min(rows, columns) < 0 or min(size, leading, to_leading) <= 0:
            raise failure("INVALID_VALUE", "a size is negative, or an increment or leading dimension is not above 0")
        try:
            Transfers(self.state).copy_rows(
                to, to_leading * size, source, leading * size, rows * size, columns, direction, 0
            )
        except Failure as cause:
            raise failure("MAPPING_ERROR", cause.reason, cause.advice) from None

    @serves(*_CALLS, prefix="cublas")
    def compute(self, *words: int) -> None:
        from workbench.host.cudart.blas import BlasCall  # NumPy is slow to load
        from workbench.host.cudart.operands import Operands

        handle = replace(self._handle(words[0]))
        routine, type, parameters = _CALLS[self.state.call.removeprefix("cublas")]
        pairs = zip(parameters.split(), words[1:], strict=False)
        given = {name: signed(word, 64 if name in _WHOLE_WORDS else 32) for name, word in pairs}
        call = BlasCall(routine, type, given, handle, self.channel, has_tensor_floats=self.plan.target.version >= 80)

        def work(stream: int) -> None:
            with Operands(self.state, stream) as operands:
                call.run(operands)
            if call.waits:
                self.ordering.wait_for_stream(stream)

        if not self.state.fault:
            self.state.submit(handle.stream, "Kernel", work)
            self.state.has_used_a_library = True
