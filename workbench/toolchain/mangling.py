"""Turns a symbol back into the C++ that names it."""

import ctypes
import re


def demangled(symbol: str) -> str:
    """A function's name and parameters, or a variable's name; the symbol itself if it is not mangled."""
    symbol = re.split("__(?:intern|static)__", symbol)[0]
    demangle = ctypes.CDLL("libstdc++.so.6")["__cxa_demangle"]
    demangle.restype = ctypes.c_void_p
    if not symbol.startswith("_Z") or not (address := demangle(symbol.encode(), None, None, None)):
        return symbol
    text = ctypes.string_at(address).decode()
    ctypes.CDLL(None).free(ctypes.c_void_p(address))
    return text


def instance_name(symbol: str) -> str:
    """The name and arguments of a template's instance, such as `scan<float, 256>`; empty if C++ cannot spell it."""
    text = demangled(symbol).removeprefix("void ").replace("(anonymous namespace)::", "")
    name, parameters, _ = text.partition(">(")
    return f"{name}>" if parameters and "{" not in name else ""  # a lambda's type is written in braces
