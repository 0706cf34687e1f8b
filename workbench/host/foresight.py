"""The checker's report, with a warning for each use of what the CPU device is known to refuse."""

import re
from collections.abc import Iterator

from workbench import checks, devices, match
from workbench.checks.subject import at
from workbench.core.diagnostics import Diagnostic, Group, Report
from workbench.core.unit import Unit
from workbench.errors import LaunchError
from workbench.frontend.tree import Tree
from workbench.host import missing

GROUP = Group("cpu-unsupported", is_advisory=True)

_CALLS = {
    r"this_cluster$|__cluster[A-Z]": "thread block clusters",
    r"tex2Dgather$": "gathers of textures",
    r"tex\w+(Lod|Grad)$": "mipmaps",
    r"(read|write)_image\w+$": "images",
    r"enqueue_kernel$": "device-side enqueue",
    **{start: what for start, what in missing.FAMILIES.items() if start.startswith("cu")},
}
_INSTRUCTIONS = {
    r"\b(wgmma|tcgen05|stmatrix|movmatrix)\.": "the tensor-core instructions of this kind",
    r"\bcp\.async\.bulk\.tensor\.": "bulk copies of tensors",
    r"\b(barrier\.cluster|mapa|getctarank)\b": "thread block clusters",
}
_OF_A_LIBRARY = match.call(match.refers_to(match.where(lambda function: not function.source)))


def check(unit: Unit) -> Report:
    """Checks a unit that is not going to be compiled now, which would tell exactly what is refused."""
    parse, report, _ = checks.check(unit)
    findings = list(_refusals(parse.tree))
    try:
        applies = findings and devices.for_unit(unit).is_instrumented
    except LaunchError:  # it is meant for a device that this machine lacks
        applies = False
    return report.adding_group(GROUP, findings, unit.options.warnings) if applies else report


def _refusals(tree: Tree) -> Iterator[Diagnostic]:
    from workbench.host.cudart.api import FORWARDED  # which brings the whole CPU device, and delays a first launch

    calls = ((node, node.name, _CALLS) for node in _OF_A_LIBRARY.filter(tree.nodes) if node.name not in FORWARDED)
    statements = ((node, node.text, _INSTRUCTIONS) for node in match.asm().filter(tree.nodes))
    seen = set()
    for node, text, features in (*calls, *statements):
        find = re.match if features is _CALLS else re.search
        feature = next((what for pattern, what in features.items() if find(pattern, text)), None)
        if feature and feature not in seen:
            seen.add(feature)
            yield at(node, f"the CPU device does not support {feature}", help="this needs a GPU to run")
