"""The child process's side of the front end, and the only importer of `clang.cindex`."""

import ctypes
import gc
import resource
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

from clang import cindex

from workbench.core.device_code import DeviceCode
from workbench.core.diagnostics import Diagnostic
from workbench.core.signatures import HostSignature, Signature
from workbench.core.unit import Unit
from workbench.frontend.libclang import api, device_code, functions, layout, messages
from workbench.frontend.libclang.places import Places
from workbench.frontend.libclang.syntax import Copier
from workbench.frontend.result import Parse
from workbench.system import cache
from workbench.toolchain import dialects, headers

MEMORY_LIMIT = 4 << 30
resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT, resource.getrlimit(resource.RLIMIT_DATA)[1]))
resource.setrlimit(resource.RLIMIT_CORE, (0, 0))

_ALWAYS = ["-fbracket-depth=256", "-fspell-checking", "-ferror-limit=100"]
# What nvcc lets pass with a warning, and what is no mistake in a cell that other cells include.
_LENIENT = ["-Wno-error=c++11-narrowing", "-Wno-error=register", "-Wno-pragma-once-outside-header"]
_LENIENT.append("-Wno-implicit-const-int-float-conversion")  # every course has `(float)rand() / RAND_MAX`
_UNKNOWN_GROUP = "unknown-warning-option"
# Groups that are off by default but worth offering. Every `int i = threadIdx.x` is a sign conversion.
_OFFERED = ["-Wall", "-Wextra", "-Wshadow", "-Wconversion", "-Wno-sign-conversion"]
_FOR_SERIALIZATION = cindex.TranslationUnit.PARSE_INCOMPLETE | 0x10

_threads = ThreadPoolExecutor(2)  # libclang holds no lock of Python's while it parses


class Parser:
    def prepare(self, unit: Unit) -> None:
        list(_threads.map(_arguments, [dialects.invocation(unit, side) for side in dialects.sides(unit)]))

    def parse(self, unit: Unit) -> Parse:
        """Runs three passes at once: each side under the user's flags, and one more for the groups that are off.

        Only clang knows which of its groups contain which, so it is asked twice and not second-guessed.
        """
        flags = unit.options.warnings
        turned_on = ["-W" + flag[2:].removeprefix("no-").removeprefix("error=") for flag in flags if flag != "-w"]
        widest = [*_OFFERED, *(flag for flag in turned_on if flag not in ("-Werror", "-Weverything"))]
        host = _threads.submit(_parse_for_host, unit, flags) if "host" in dialects.sides(unit) else None
        offered = _threads.submit(_diagnose, unit, "device", tuple(widest))

        parsed, places = _translate(unit, "device", flags)
        diagnostics = [messages.convert(found, places) for found in parsed.diagnostics]
        copier = Copier(places, opencl=unit.lang == "opencl")
        gc.disable()  # each collection would go through all that has been copied so far
        try:
            rows = copier.copy(parsed)
        finally:
            gc.enable()
        included = (places.file(inclusion.include.name) for inclusion in parsed.get_includes())
        variables = [
            layout.variable(cursor)
            for cursor, kind, attributes in copier.written
            if kind == "variable" and attributes & {"device", "constant"} and "shared" not in attributes
            if cursor.semantic_parent.kind in (api.Kind.TRANSLATION_UNIT, api.Kind.NAMESPACE, api.Kind.LINKAGE_SPEC)
        ]
        host_diagnostics, has_main, host_functions = host.result() if host else ([], False, [])
        if all(d.group != _UNKNOWN_GROUP for d in diagnostics):  # no flag may hide that another is misspelt
            diagnostics += (d for d in offered.result() if d.group == _UNKNOWN_GROUP)
        result = Parse(
            diagnostics=(*diagnostics, *host_diagnostics),
            silenced=tuple(d for d in offered.result() if d.severity == "warning" and d.line),
            sources=tuple(dict.fromkeys([unit.source, *(file.source for file in included if file.is_users)])),
            kernels=tuple(_kernels(unit, parsed, copier, places)),
            variables=tuple(variables),
            functions=tuple(host_functions),
            has_main=has_main,
            rows=rows,
        )
        del parsed, copier
        _threads.submit(ctypes.CDLL(None).malloc_trim, 0)  # or an idle child keeps what its largest parse took
        return result

    def reduce_to_device_code(self, unit: Unit, instances: tuple[str, ...]) -> DeviceCode:
        parsed, places = _translate(unit, "device", ("-w",), cindex.TranslationUnit.PARSE_DETAILED_PROCESSING_RECORD)
        return device_code.extract(unit, parsed, places, instances)


def _kernels(unit: Unit, parsed: cindex.TranslationUnit, copier: Copier, places: Places) -> list[Signature]:
    instance = functions.instance_of(parsed) if unit.instance else None
    if unit.instance and (instance is None or functions.is_kernel(instance)):
        return [] if instance is None else [layout.signature(instance, places, unit.instance)]
    return [
        layout.signature(cursor, places)
        for cursor, kind, attributes in copier.written
        if kind == "function" and {"global", "definition"} <= attributes and cursor.specialized_template is None
    ]


def _parse_for_host(unit: Unit, flags: tuple[str, ...]) -> tuple[list[Diagnostic], bool, list[HostSignature]]:
    """The diagnostics of the host's side, whether the source defines `main` there, and its other functions."""
    parsed, places = _translate(unit, "host", flags)
    defined = list(functions.defined(parsed.cursor, places))
    files = (places.of(each.location).file for each in defined if api.qualified_name(each) == "main")
    has_main = any(file and file.source == unit.source for file in files)
    signatures = functions.signatures(unit, parsed, defined, places)
    return [messages.convert(found, places) for found in parsed.diagnostics], has_main, signatures


def _diagnose(unit: Unit, side: dialects.Side, flags: tuple[str, ...]) -> list[Diagnostic]:
    parsed, places = _translate(unit, side, flags)
    return [messages.convert(found, places) for found in parsed.diagnostics]


def _translate(
    unit: Unit, side: dialects.Side, flags: tuple[str, ...], options: int = 0
) -> tuple[cindex.TranslationUnit, Places]:
    invocation = dialects.invocation(unit, side)
    arguments = _arguments(invocation)
    index = cindex.Index.create(excludeDecls=True)
    parsed = index.parse(unit.path, [*arguments, *_ALWAYS, *_LENIENT, *flags], list(unit.texts.items()), options)
    return parsed, Places(unit, tuple(f"{folder}/" for folder in (*invocation.library_folders, *cache.folders())))


def _arguments(invocation: dialects.Invocation) -> list[str]:
    def precompile(pch: Path) -> None:
        name = "/gpukernel-preamble"
        files = [(name, invocation.preamble)]
        parsed = cindex.Index.create().parse(name, list(invocation.shared), files, _FOR_SERIALIZATION)
        for found in parsed.diagnostics:
            if found.severity >= cindex.Diagnostic.Error:
                raise dialects.BrokenPreamble(found.format())
        parsed.save(pch)

    library = (headers.libclang() / "libclang.so").stat()
    return invocation.precompiled((library.st_size, library.st_mtime_ns), precompile)
