"""Keeps clang from loading most of a precompiled CUDA header for every source.

Such a file lists its unused static functions, and all that have a body. At a source's end clang reads both lists, which
takes four fifths of a short parse. The first gives only warnings that system headers hide. The second is searched for
deferred diagnostics, of which the file stores none. Each is a record of LLVM's bitstream format, and is skipped if its
code has no meaning.
"""

import mmap
from pathlib import Path

_MAGIC_BITS, _OUTER_WIDTH = 32, 2
_END_BLOCK, _ENTER_BLOCK, _DEFINE_ABBREVIATION, _PLAIN_RECORD = range(4)
_LITERAL, _FIXED, _VARIABLE, _ARRAY, _CHARACTER, _BLOB = range(6)
# These codes are from clang's ASTBitCodes.h, which never gives a retired one a new meaning.
_AST_BLOCK, _UNUSED_DECLARATIONS, _DEFERRED_DIAGNOSTICS = 8, 17, 64
_BITS_TO_SET = {_UNUSED_DECLARATIONS: 0b110, _DEFERRED_DIAGNOSTICS: 1 << 10}
"""In the codes as they are stored. That makes the retired 23 of one, and 576 of the other."""

Operand = tuple[int, int]
"""An encoding, and its width."""


def drop_lists(path: Path) -> None:
    """Changes the file in place. A list that it lacks does no harm."""
    with path.open("r+b") as file, mmap.mmap(file.fileno(), 0) as data:
        for code, bits in _BITS_TO_SET.items():
            if (start := _Bitstream(data).find_record(_AST_BLOCK, code)) is not None:
                place = slice(start // 8, start // 8 + 3)
                data[place] = (int.from_bytes(data[place], "little") | bits << start % 8).to_bytes(3, "little")


class _Bitstream:
    def __init__(self, data: mmap.mmap) -> None:
        self._data, self._at = data, _MAGIC_BITS

    def find_record(self, block: int, code: int) -> int | None:
        """The position of the code of an unabbreviated record, which stands directly in an outermost block."""
        while self._fixed(_OUTER_WIDTH) == _ENTER_BLOCK:
            number, width, bits = self._block_header()
            if number == block:
                return self._find_in_block(width, code)
            self._at += bits
        return None

    def _find_in_block(self, width: int, code: int) -> int | None:
        abbreviations: list[list[Operand]] = []
        while (kind := self._fixed(width)) != _END_BLOCK:
            start = self._at
            if kind == _ENTER_BLOCK:
                *_, bits = self._block_header()
                self._at += bits
            elif kind == _DEFINE_ABBREVIATION:
                abbreviations.append([self._operand() for _ in range(self._variable(5))])
            elif kind != _PLAIN_RECORD:
                self._skip(abbreviations[kind - _PLAIN_RECORD - 1])
            elif self._variable(6) == code:
                return start
            else:
                self._skip([(_ARRAY, 0), (_VARIABLE, 6)])
        return None

    def _block_header(self) -> tuple[int, int, int]:
        number, width = self._variable(8), self._variable(4)
        self._align()
        return number, width, 32 * self._fixed(32)

    def _operand(self) -> Operand:
        if self._fixed(1):
            return _LITERAL, self._variable(8)
        encoding = self._fixed(3)
        return encoding, self._variable(5) if encoding in (_FIXED, _VARIABLE) else 6

    def _skip(self, operands: list[Operand]) -> None:
        for position, (encoding, width) in enumerate(operands):
            if encoding == _ARRAY:  # the last operand is that of its elements
                return self._skip(operands[position + 1 :] * self._variable(6))
            if encoding == _BLOB:
                size = self._variable(6)
                self._align()
                self._at += 8 * size
                self._align()
            elif encoding != _LITERAL:
                (self._variable if encoding == _VARIABLE else self._fixed)(width)
        return None

    def _fixed(self, width: int) -> int:
        byte, bit = divmod(self._at, 8)
        self._at += width
        return int.from_bytes(self._data[byte : byte + 8], "little") >> bit & (1 << width) - 1

    def _variable(self, width: int) -> int:
        value, shift, more = 0, 0, 1 << width - 1
        while (chunk := self._fixed(width)) & more:
            value, shift = value | (chunk ^ more) << shift, shift + width - 1
        return value | chunk << shift

    def _align(self) -> None:
        self._at += -self._at % 32
