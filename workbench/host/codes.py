"""The numbers of CUDA's enumerations, read from NVIDIA's header, and the texts of its errors."""

import functools
import re

from workbench.toolchain import headers

# As `cudaGetErrorString` gives them, for the errors that the CPU device returns or programs often name.
_TEXTS = {
    "Success": "no error",
    "InvalidValue": "invalid argument",
    "MemoryAllocation": "out of memory",
    "InitializationError": "initialization error",
    "InvalidConfiguration": "invalid configuration argument",
    "InvalidPitchValue": "invalid pitch argument",
    "InvalidSymbol": "invalid device symbol",
    "InvalidMemcpyDirection": "invalid copy direction for memcpy",
    "InsufficientDriver": "CUDA driver version is insufficient for CUDA runtime version",
    "InvalidDeviceFunction": "invalid device function",
    "NoDevice": "no CUDA-capable device is detected",
    "InvalidDevice": "invalid device ordinal",
    "InvalidResourceHandle": "invalid resource handle",
    "NotReady": "device not ready",
    "IllegalAddress": "an illegal memory access was encountered",
    "LaunchOutOfResources": "too many resources requested for launch",
    "Assert": "device-side assert triggered",
    "MisalignedAddress": "misaligned address",
    "LaunchFailure": "unspecified launch failure",
    "CooperativeLaunchTooLarge": "too many blocks in cooperative launch",
    "StreamCaptureUnsupported": "operation not permitted when stream is capturing",
    "StreamCaptureInvalidated": "operation failed due to a previous error during capture",
    "NotSupported": "operation not supported",
    "Unknown": "unknown error",
}


@functools.cache
def enumeration(name: str) -> dict[int, str]:
    """The members of an enumeration, as the first name of each value."""
    text = next(path for folder in headers.cuda() if (path := folder / "driver_types.h").exists()).read_text("latin-1")
    body = re.findall(rf"(?s)enum +__device_builtin__ +{name}\s*\{{(.*?)\n\}};", text)[0]
    members = re.findall(r"(?m)^\s*(cuda\w+)\s*=\s*(0x[0-9a-fA-F]+|\d+)\b", body)
    return {int(value, 0): word for word, value in reversed(members)}


def of(error: str) -> int:
    """The code of an error, given what follows `cudaError` in its name."""
    return next(code for code, name in enumeration("cudaError").items() if name == f"cudaError{error}")


def name(code: int) -> str:
    return enumeration("cudaError").get(code, "unrecognized error code")


def text(code: int) -> str:
    word = name(code).removeprefix("cuda").removeprefix("Error")
    return _TEXTS.get(word) or re.sub(r"(?<=[a-z])(?=[A-Z])", " ", word).lower()


def spelled(code: int) -> str:
    return f"{text(code)} ({name(code)})"
