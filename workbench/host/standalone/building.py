"""Compiles and links as nvcc does: for the CPU device, and with NVIDIA's nvcc for a GPU too, if that is installed."""

import hashlib
import json
import os
import re
import subprocess
import sys
from collections.abc import Callable, Sequence
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

from workbench import devices
from workbench.core import options
from workbench.core.diagnostics import Diagnostic, Report
from workbench.core.nvcc_flags import Command
from workbench.core.unit import Unit
from workbench.errors import CompileError
from workbench.host import executable, missing
from workbench.host.cudart import host_buffers
from workbench.host.standalone import files, loading
from workbench.host.standalone.files import Contents, StoredUnit
from workbench.kernels import assembled, compiled
from workbench.system import processor
from workbench.toolchain import clang, nvcc

_NO_NVCC = "NVIDIA's nvcc is not installed"


class Built(NamedTuple):
    """An object or a program, before it is written."""

    elf: bytes
    contents: Contents
    headers: Sequence[str] = ()
    """The paths of the user's headers that an object's source includes."""

    @property
    def data(self) -> bytes:
        return self.contents.appended_to(self.elf)


class Builder:
    def __init__(self, command: Command, folder: Path, say: Callable[[str | Report], None]) -> None:
        """Makes a builder that works in an empty folder. `say` gets the warnings, and what NVIDIA's tools print."""
        self._command, self._folder, self._say = command, folder, say
        self._nvcc, self._threads, self._files = nvcc.find(), ThreadPoolExecutor(), 0
        chosen = options.parse(command.flags)
        self._target = chosen.target or _default_target(chosen)
        # A program finds its headers and libraries from any folder.
        self._flags = [re.sub(r"^(-[IL])(.+)", lambda m: m[1] + os.path.abspath(m[2]), word) for word in command.flags]
        self._flags.append(f"--target={self._target}")

    def compile(self, path: Path) -> Built:
        """Compiles a source to an object. Raises CompileError if it can be built for neither device."""
        language = self._command.settings.get("-x")
        lang = "cuda" if language == "cu" or path.suffix == ".cu" else None
        unit = Unit.of(path, options.parse([*self._flags, *([f"--lang={lang}"] if lang else []), "--device=cpu"]))
        mode = ["-dc" if unit.options.relocatable else "-c", *(["-x", language] if language else [])]
        for_gpu = self._start_nvcc([*mode, path]) if unit.lang == "cuda" else _done("nvcc does not build HIP")
        try:
            contents, headers = self._for_cpu(unit)
        except CompileError as error:
            return self._only_for_gpu(error, for_gpu)
        return self._with_gpu(contents, contents.host_object, for_gpu)._replace(headers=headers)

    def _for_cpu(self, unit: Unit) -> tuple[Contents, list[str]]:
        """A source's code for the CPU device, and the paths of the user's headers that it includes."""
        identity = json.dumps([unit.path, unit.source.text, self._flags]).encode()
        number = None if unit.is_host_only else int.from_bytes(hashlib.sha256(identity).digest()[:7]) + 1
        output, rule = self._new_file(".o"), self._new_file(".d")
        listing = [] if number else ["-MMD", f"-MF{rule}", "-MTobject"]  # no parse tells the headers of plain C or C++
        host_half = self._threads.submit(executable.compile, unit, number, output, listing)
        included, binary = {}, None
        if number:
            source = compiled.compile(unit, devices.instrumented())
            included = {
                os.path.abspath(path): each.text for path, each in source.parse.files(unit).items() if path != unit.path
            }
            binary = source.binary
            self._say(source.report)
            for_ptxas = {word for each in unit.options.ptxas for word in each.split(",")}
            if not self._nvcc and for_ptxas & {"-v", "--verbose"}:
                for kernel in (each for each in source.parse.kernels if each.template is None):
                    self._say(f"{kernel.name}: {assembled.of(source, kernel).resources!r}")
        stored = StoredUnit(number, unit.source.name, unit.folder, unit.lang, self._flags, unit.source.text, included)
        if binary:
            loading.remember(stored, binary)
        host_object, frames = host_half.result().read_bytes(), output.with_suffix(host_buffers.FRAME_LAYOUTS)
        headers = list(included) if number else [path for path in _prerequisites(rule) if path != unit.path]
        return Contents([stored], host_object, frames.read_bytes() if frames.exists() else b""), headers

    def link(self, inputs: Sequence[Built | Path]) -> Built:
        """Links objects and libraries to a program. Raises CompileError if that works for neither device."""
        inputs = [*inputs, *self._own_libraries()]
        for_cpu: list[str | Path] = []
        for_gpu: list[str | Path] = []
        shared: list[str] = []
        parts: dict[str, Contents] = {}
        for each in inputs:
            data = each.elf if isinstance(each, Built) else each.read_bytes()
            for_gpu.append(self._new_file(".o", data) if isinstance(each, Built) else each)
            if isinstance(each, Path) and ".so" in each.suffixes:
                shared += [f"-Xlinker={each.absolute()}", f"-L{each.absolute().parent}"]
            elif files.is_library(data):
                objects = (
                    self._unwrapped(member, Contents.read(member, str(each)), parts) for member in files.members(data)
                )
                for_cpu += ["--start-lib", *objects, "--end-lib"]
            else:
                stored = each.contents if isinstance(each, Built) else Contents.read(data, str(each))
                for_cpu.append(self._unwrapped(data, stored, parts))
        why_no_gpu = next(filter(None, (part.why_no_gpu for part in parts.values())), "")
        is_relocatable = any("-rdc=true" in unit.flags for part in parts.values() for unit in part.units)
        words = [
            *for_gpu,
            executable.HOST / "launcher.cpp",
            *_launcher_macros(True),
            *(["-rdc=true"] if is_relocatable else []),
        ]
        words += [f"-L{folder}" for folder in nvcc.library_folders(self._nvcc)] if self._nvcc else []
        targets = [unit.unit([]).target.cuda_arch for part in parts.values() for unit in part.units if unit.number]
        linking = (
            _done(why_no_gpu, is_new=False) if why_no_gpu else self._start_nvcc(words, targets[0] if targets else None)
        )
        try:
            contents = self._linked_for_cpu(for_cpu, shared, parts)
        except CompileError as error:
            return self._only_for_gpu(error, linking)
        launcher = self._new_file("")
        executable.link_with_c_library(executable.shim("start", "launcher", extra=_launcher_macros(False)), launcher)
        return self._with_gpu(contents, launcher.read_bytes(), linking)

    def archive(self, inputs: Sequence[Built | Path]) -> bytes:
        """A static library of some objects."""
        objects = [self._new_file(".o", each.data) if isinstance(each, Built) else each for each in inputs]
        clang.archive(objects, path := self._new_file(".a"))
        return path.read_bytes()

    def empty_object(self) -> bytes:
        clang.run(["-c", "-x", "c", *processor.TARGET, "-", "-o", path := self._new_file(".o")])
        return path.read_bytes()

    def _unwrapped(self, data: bytes, contents: Contents | None, parts: dict[str, Contents]) -> Path:
        """A file of an object's code for the CPU device. Another compiler's object serves both devices."""
        path = self._new_file(".o", contents.host_object if contents else data)
        if contents:
            parts[str(path)] = contents
        return path

    def _linked_for_cpu(self, inputs: list[str | Path], shared: list[str], parts: dict[str, Contents]) -> Contents:
        if why := next(filter(None, (part.why_no_cpu for part in parts.values())), ""):
            raise CompileError(Report.of([Diagnostic("error", None, why)]))
        joined, listing = self._new_file(".o"), self._new_file(".map")
        try:
            clang.link(["-r", "--undefined=main", f"-Map={listing}", *inputs], joined)
        except clang.Failed as failure:
            units = [unit.unit([]) for part in parts.values() for unit in part.units]
            raise CompileError(missing.explained(str(failure), units, on_cpu=True)) from None
        used = [part for path, part in parts.items() if path in listing.read_text(errors="replace")]
        own = {f"-l{path.stem[3:]}" for path in self._own_libraries()}
        flags = [
            word
            for word in self._flags
            if word.startswith(("-l", "-L", "-Xlinker", "--linker")) and word not in (*own, "-lineinfo")
        ]
        flags += [word for word in self._flags if options.decides_only_the_run(word)]
        frames = b"".join(part.frames for part in used)
        contents = Contents(
            [unit for part in used for unit in part.units], joined.read_bytes(), frames, [*flags, *shared]
        )
        folder = self._new_file("")
        folder.mkdir()
        loading.runnable(contents, "the program", [], folder)  # for its errors
        return contents

    def _own_libraries(self) -> list[Path]:
        """The static libraries that `-l` names in the folders of `-L`. They may hold objects of ours."""
        chosen = options.parse(self._flags)
        candidates = (
            [Path(folder, f"lib{name}.a") for folder in chosen.library_folders]
            for name in chosen.libraries
            if not executable.is_provided(name)
        )
        found = (next((path for path in paths if path.is_file()), None) for paths in candidates)
        return [path for path in found if path and not path.with_suffix(".so").exists()]

    def _start_nvcc(self, words: Sequence[str | Path], architecture: str | None = None) -> "Future[_FromNvcc]":
        if not self._nvcc:
            return _done(_NO_NVCC, is_new=False)
        output, command = self._new_file(".out"), self._command
        target = command.architecture or [f"-arch={architecture or self._target}"]
        arguments = [self._nvcc, *target, "-Wno-deprecated-gpu-targets", *words, *command.for_nvcc, "-o", output]

        def run() -> _FromNvcc:
            environment = os.environ | {"TMPDIR": str(self._folder)}
            done = subprocess.run(arguments, capture_output=True, text=True, errors="replace", env=environment)
            log = done.stdout + done.stderr
            if done.returncode:
                errors = [line.strip() for line in log.splitlines() if re.search("error|fatal|cannot|undefined", line)]
                return _FromNvcc(None, f"NVIDIA's nvcc says: {(errors or [log.strip()])[0]}", is_new=True)
            return _FromNvcc(
                output.read_bytes(), "\n".join(re.findall(r"(?m)^(?:ptxas info|\s+\d+ bytes stack).*", log)), True
            )

        return self._threads.submit(run)

    def _with_gpu(self, contents: Contents, own_elf: bytes, for_gpu: "Future[_FromNvcc]") -> Built:
        elf, text, is_new = for_gpu.result()
        if elf is not None:
            self._say(text)
            return Built(elf, contents)
        if is_new:
            self._say(f"gpukernel nvcc: this is built only for the CPU device. {text}")
        return Built(own_elf, replace(contents, why_no_gpu=text))

    def _only_for_gpu(self, error: CompileError, for_gpu: "Future[_FromNvcc]") -> Built:
        """The build of NVIDIA's nvcc alone, after ours has failed. Raises that `error` if there is none."""
        if (elf := for_gpu.result().elf) is None:
            raise error
        self._say(error.report)
        self._say("gpukernel nvcc: this is built only for a GPU, by NVIDIA's nvcc")
        first = next(each for each in error.report.diagnostics if each.severity == "error")
        return Built(
            elf, Contents(why_no_cpu=f"{first.file}:{first.line}: {first.message}" if first.line else first.message)
        )

    def _new_file(self, suffix: str, data: bytes | None = None) -> Path:
        self._files += 1
        path = self._folder / f"{self._files}{suffix}"
        if data is not None:
            path.write_bytes(data)
        return path


class _FromNvcc(NamedTuple):
    elf: bytes | None
    text: str
    """The assembler's statistics or, with no file, the reason."""
    is_new: bool
    """Whether the user has yet to be told."""


def _done(reason: str, is_new: bool = True) -> "Future[_FromNvcc]":
    future: Future[_FromNvcc] = Future()
    future.set_result(_FromNvcc(None, reason, is_new))
    return future


def _prerequisites(rule: Path) -> list[str]:
    """The absolute paths of the files that a rule for `make` depends on."""
    words = re.findall(r"(?:\\ |[^\s\\])+", os.fsdecode(rule.read_bytes()))[1:]
    return [os.path.abspath(word.replace("\\ ", " ")) for word in words]


def _default_target(chosen: options.Options) -> str:
    unit = Unit.of("", chosen)
    return (devices.attached_target(unit) or unit.target).name


def _launcher_macros(has_gpu_code: bool) -> list[str]:
    """The macros of shim/launcher.cpp. The path is in hex, so that no quotation marks pass through nvcc's shell."""
    return [f"-DHAS_GPU_CODE={has_gpu_code:d}", f"-DPYTHON_IN_HEX=x{os.fsencode(sys.executable).hex()}"]
