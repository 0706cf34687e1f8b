"""The course: each lesson runs as it is shipped, with right and wrong answers, and broken as it says."""

import json
import re
from pathlib import Path

import pytest

import workbench as wb
from tests.lessons.answers import ANSWERS, RIGHT
from tests.lessons.breaks import BREAKS
from tests.support.jupyter import kernel_in
from tests.support.slow import slow_among

FOLDER = Path(__file__).parents[2] / "notebooks"
LESSONS = sorted(FOLDER.glob("*.ipynb"))


def solutions_of(path):
    text = (FOLDER / "solutions" / path.name).with_suffix(".md").read_text()
    return dict(re.findall(r"(?s)## (\w+)\n\n```\w+\n(.*?)\n```", text))


def edited(text, edits):
    for old, new in edits.items():
        assert old in text
        text = text.replace(old, new)
    return text


class Lesson:
    """A lesson that has been run once, as it is shipped."""

    def __init__(self, path, execute):
        self.number, self.solutions, self.execute = int(path.name[:2]), solutions_of(path), execute
        cells = json.loads(path.read_text())["cells"]
        self.sources = {cell["id"]: "".join(cell["source"]) for cell in cells}
        self.shown = {
            cell["id"]: execute(self.sources[cell["id"]]).text for cell in cells if cell["cell_type"] == "code"
        }

    def verdict(self, name, answer):
        """As a learner does: mends the cell, and checks again."""
        self.execute(answer, may_raise=True)
        return self.execute(self.sources[f"check-{name}"]).text


@pytest.fixture(scope="module", params=slow_among(LESSONS, r"/(0[2-9]|1\d)-[\w-]+\.ipynb$"), ids=lambda path: path.stem)
def lesson(request, tmp_path_factory):
    if "pytorch" in request.param.name:
        pytest.importorskip("torch")
    with kernel_in(tmp_path_factory.mktemp("lesson"), None) as execute:
        yield Lesson(request.param, execute)


def test_each_exercise_fails_as_shipped_and_tells_right_answers_from_wrong_ones(lesson):
    assert lesson.solutions
    mistakes = []
    for name, solution in lesson.solutions.items():
        assert re.search(rf"✗ {name}: not yet\n(?!hint).", lesson.shown[f"check-{name}"])
        assert sum(words is not RIGHT for words, _ in ANSWERS[name]) >= 4
        assert any(words is RIGHT for words, _ in ANSWERS[name])
        for words, edits in [(RIGHT, {}), *ANSWERS[name]]:
            verdict = lesson.verdict(name, edited(solution, edits))
            if not re.search(f"✓ {name}: solved" if words is RIGHT else f"(?s)✗ {name}: not yet.*({words})", verdict):
                mistakes.append(f"{edits} should give {words or 'solved'}, and gives:\n{verdict}")
    assert not mistakes, "\n\n".join(mistakes)


def test_each_break_it_shows_its_point_and_no_traceback(lesson):
    text = next(each for each in lesson.sources.values() if "## Break it" in each).partition("## Break it")[2]
    breaks = BREAKS.get(lesson.number, [])
    assert len(breaks) == len(re.findall(r"(?m)^\d\. ", text.partition("\n## ")[0]))
    for words, cells in breaks:
        results = (lesson.execute(edited(lesson.sources[id], edits), may_raise=True) for id, edits in cells.items())
        shown = "\n".join(each.text for each in results)
        assert re.search(words, shown), shown
        assert "Traceback" not in shown, shown


@pytest.mark.parametrize("path", LESSONS, ids=lambda path: path.stem)
def test_it_reads_without_a_kernel(path):
    text = path.read_text()
    links = re.findall(r"\]\(([\w/-]+\.[a-z]+)\)", text)
    assert "widget-view" not in text
    assert '"output_type"' in text
    assert any(link.endswith(".svg") for link in links)
    assert [link for link in links if not (FOLDER / link).exists()] == []


def test_an_exercise_raises_only_for_a_grader(monkeypatch, capsys):
    def attempt():
        with wb.exercise("sum", hint="carry the one"):
            raise AssertionError("it is 9")

    attempt()
    assert capsys.readouterr().out == "✗ sum: not yet\nit is 9\nhint: carry the one\n"
    monkeypatch.setenv("NBGRADER_EXECUTION", "autograde")
    with pytest.raises(AssertionError):
        attempt()
