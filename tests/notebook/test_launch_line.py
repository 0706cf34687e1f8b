import contextlib
import shlex

import pytest
from hypothesis import given
from hypothesis import strategies as st

import workbench as wb
from workbench.core import options
from workbench.notebook import launch_line


def test_options_and_launch_are_told_apart():
    words, launch = launch_line.split(
        '-D N=4 -I "a b" --set w=[1, 2] ns::k<float, n><<<(2, 3), n >> 1, 8>>>(">>>", y=n);'
    )
    assert words == ["-D", "N=4", "-I", "a b", "--set", "w=[1, 2]"]
    assert launch.kernel_name({"n": 64}) == "ns::k<float, 64>"
    assert launch.evaluate({"n": 64}) == (((2, 3), 32, 8), (">>>",), {"y": 64})


@pytest.mark.parametrize(
    "line, advice",
    [
        ("k<<<1, 1(x)", "lacks `>>>`"),
        ("k[1, 1](x)", "lacks `<<<`"),
        ("k<<<1>>>(x)", "a grid and a block"),
        ("k<<<1, 1>>>(2.0f)", "write `2.0` for `2.0f`"),
        ("k<<<1, 1>>>(x) -Wall k<<<1, 1>>>(x)", "two launches"),
        ("\N{EN DASH}no-bench", "did you mean `--no-bench`"),
        ("--timeout -1", "seconds above 0"),
        ("--target sm_85", "did you mean `sm_8"),
        ("-I 'open", "not closed"),
    ],
)
def test_a_mistake_is_named(line, advice):
    with pytest.raises(wb.OptionError, match=advice):
        options.parse(launch_line.split(line)[0])


PIECES = ["k", "<<<", ">>>", "(", ")", "1", ",", " ", "<", "'", "\\", "-D", "-W", "--set", "--match", "=", "#", "\0"]


@given(st.lists(st.sampled_from(PIECES) | st.text(max_size=2)).map("".join))
def test_any_line_is_read_or_refused_with_an_option_error(line):
    with contextlib.suppress(wb.OptionError):
        assert isinstance(options.parse(launch_line.split(line)[0]), options.Options)


@given(st.lists(st.sampled_from(options.names()) | st.sampled_from(["2", "sm_80", "cpu", "A=1", "-w"]) | st.text()))
def test_any_words_are_read_or_refused_with_an_option_error(words):
    with contextlib.suppress(wb.OptionError):
        assert options.parse(words) == options.parse([], options.parse(words))


@given(st.text(st.characters(codec="utf-8", exclude_characters="\0\n\r"), min_size=1).filter(lambda t: t[:2] != "--"))
def test_a_quoted_value_arrives_as_it_is(folder):
    words, launch = launch_line.split(f"-I {shlex.quote(folder)} k<<<1, 1>>>()")
    assert (options.parse(words).include_folders, launch.kernel) == ((folder,), "k")


@pytest.mark.parametrize(
    "line",
    ["-w k<<<(n) -m, 1>>>((a) -b) -Wall --target sm_80", "-w k<<<(n) -m, 1>>>((a) -b); -Wall --target sm_80 # (so) -g"],
)
def test_options_may_follow_the_launch(line):
    words, launch = launch_line.split(line)
    assert words == ["-w", "-Wall", "--target", "sm_80"]
    assert launch.evaluate({"n": 5, "m": 1, "a": 3, "b": 1})[:2] == ((4, 1), (2,))
