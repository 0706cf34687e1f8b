"""Sources in which a comment such as `// @here` marks the lines on which a finding may stand."""

import workbench as wb


def marked(source, mark="here"):
    return {number for number, text in enumerate(source.split("\n"), 1) if f"// @{mark}" in text}


def line_of(source, mark="here"):
    (line,) = marked(source, mark)
    return line


def lines_involved(diagnostic):
    return {diagnostic.line, *(note.line for note in diagnostic.notes)}


def of_launch(source, shape, *arguments, flags=()):
    """The findings of a launch of the kernel `k`."""
    try:
        return wb.build(source, device="cpu", flags=flags).k[shape](*arguments).report
    except wb.KernelError as error:
        return error.report


def run(source, *flags):
    try:
        return wb.run(source, device="cpu", flags=flags)
    except wb.KernelError as error:
        return error.run


def assert_found(report, source, group):
    assert any(d.line in marked(source) and d.group == group for d in report.diagnostics), report.text()
