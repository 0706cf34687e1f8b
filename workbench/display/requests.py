"""Draws one warp's request: its lanes above the sectors or banks that they touch."""

from collections.abc import Iterator, Mapping

from workbench.devices.counts import BANKS, SECTOR, Accesses, WorstRequest
from workbench.display import objects
from workbench.display.objects import ALARM, CELL, INK

_LEFT, _PITCH, _LANES_END, _TOP = 64, 20, 18, 58  # pixels
_WIDTH = _LEFT + 32 * _PITCH + 4


def as_image(accesses: Accesses) -> str:
    witness = accesses.worst
    assert witness
    shapes, targets, height, caption = (_banks if accesses.space == "shared" else _sectors)(witness)
    shapes += [*_lanes(targets), objects.svg_text(_LEFT, height + 16, caption, INK, "start")]
    return objects.svg(shapes, _WIDTH, height + 24, caption, font_size=11)


def _lanes(targets: Mapping[int, float]) -> Iterator[str]:
    yield objects.svg_text(_LEFT - 8, 13, "lane", INK, "end")
    reached = {thread % 32: x for thread, x in targets.items()}
    for lane in range(32):
        x = _LEFT + (lane + 0.5) * _PITCH
        yield objects.svg_text(x, 13, str(lane) if lane in reached else "·", CELL if lane in reached else INK)
        if lane in reached:
            yield f'<path d="M{x} {_LANES_END}L{reached[lane]:.1f} {_TOP}" stroke="{CELL}" stroke-opacity="0.55"/>'


def _box(x: float, y: float, width: float, height: float, color: str, opacity: float) -> str:
    place = f'x="{x:.1f}" y="{y:.1f}" width="{width:.1f}" height="{height:.1f}"'
    return f'<rect {place} fill="{color}" fill-opacity="{opacity}"/>'


Drawing = tuple[list[str], dict[int, float], float, str]
"""The parts of a drawing: its shapes, where each thread's line ends, their height, and a caption."""


def _sectors(witness: WorstRequest) -> Drawing:
    """A drawing of the sectors that are touched, side by side."""
    sectors = sorted({offset // SECTOR for offset in witness.offsets.values()})
    pitch = min(32 * _PITCH / len(sectors), 4 * _PITCH)
    byte = (pitch - 4) / SECTOR
    shapes = [objects.svg_text(_LEFT - 8, _TOP + 13, "sectors", INK, "end")]
    shapes += [_box(_LEFT + index * pitch + 2, _TOP, pitch - 4, 18, ALARM, 0.3) for index in range(len(sectors))]
    starts = {
        thread: _LEFT + sectors.index(offset // SECTOR) * pitch + 2 + offset % SECTOR * byte
        for thread, offset in witness.offsets.items()
    }
    shapes += [_box(x, _TOP, witness.size * byte, 18, CELL, 1) for x in sorted(set(starts.values()))]
    used = len(set(starts.values())) * witness.size
    caption = f"{len(sectors)} sectors move {len(sectors) * SECTOR:,} bytes, of which the warp uses {used:,} (blue)"
    return shapes, {thread: x + witness.size * byte / 2 for thread, x in starts.items()}, _TOP + 18, caption


def _banks(witness: WorstRequest) -> Drawing:
    """A drawing of the banks, with the words that each must deliver stacked under it."""
    offsets = witness.offsets.values()
    words = {word for offset in offsets for word in range(offset // 4, (offset + witness.size + 3) // 4)}
    depths = [sum(word % BANKS == bank for word in words) for bank in range(BANKS)]
    step = min(10, 64 / max(depths))
    shapes = [objects.svg_text(_LEFT - 8, _TOP + 12, "bank", INK, "end")]
    for bank, depth in enumerate(depths):
        x = _LEFT + bank * _PITCH
        shapes.append(objects.svg_text(x + _PITCH / 2, _TOP + 12, str(bank), INK))
        shapes += [
            _box(x + 2, _TOP + 17 + i * step, _PITCH - 4, step * 0.75, ALARM if i else CELL, 1) for i in range(depth)
        ]
    targets = {thread: _LEFT + (offset // 4 % BANKS + 0.5) * _PITCH for thread, offset in witness.offsets.items()}
    caption = f"a bank delivers one word at a time, and the busiest has {max(depths)} to deliver"
    return shapes, targets, _TOP + 17 + max(depths) * step, caption
