"""The extension and the widgets, in headless Chromium against a real JupyterLab."""

import re

import pytest

from tests.support.browser import lab_in

KERNEL = "%%gpukernel\n__global__ void clear(float* x) {\n    x[threadIdx.x] = 0;\n}"
LOAD = "%load_ext workbench\nimport numpy as np, workbench as wb"


@pytest.fixture(scope="module")
def shared_lab(tmp_path_factory):
    with lab_in(tmp_path_factory.mktemp("lab")) as started:
        yield started


@pytest.fixture
def lab(shared_lab):
    yield shared_lab
    shared_lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")


def source_of(lab):
    return lab.page.evaluate("jupyterapp.shell.currentWidget.content.activeCell.model.sharedModel.getSource()")


def type_at_end_of(lab, cell, line, text):
    cell.locator(".cm-line", has_text=line).click()
    lab.page.keyboard.press("End")
    lab.page.keyboard.type(text)


def test_toggles_and_the_target_menu_change_the_report_and_the_underlines(lab):
    lab.open("01-tour.ipynb")
    lab.run_all()
    cell = lab.cell("void smooth")
    underlined = cell.locator(".gpukernel-warning, .gpukernel-error")
    cell.get_by_label("unused-variable (1)").check()
    cell.get_by_text("[unused-variable]").wait_for()
    underlined.filter(has_text="spare").first.wait_for()
    cell.get_by_label("divergent-barrier (1)").uncheck()
    cell.get_by_text("-Wno-divergent-barrier -Wunused-variable").wait_for()
    cell.get_by_text("[divergent-barrier]").wait_for(state="detached")
    underlined.filter(has_text="__syncthreads").first.wait_for(state="detached")
    cell.locator("select").select_option(label="intel-dg2 (Arc A770)")
    cell.get_by_text("[fp64-unsupported]").wait_for()
    cell.locator(".gpukernel-error").first.wait_for()


def test_highlighting_comments_and_indentation(lab):
    lab.open("colours.ipynb", KERNEL, "%%gpukernel\nkernel void k(global int* x) {}", "import os\nkernel = 1")

    def colour(cell, word):
        found = lab.cell(cell).locator(".cm-content").get_by_text(word, exact=True)
        return found.first.evaluate("node => getComputedStyle(node).color")

    keyword = colour("import os", "import")
    assert colour("clear", "__global__") == colour("void k", "kernel") == keyword != colour("clear", "threadIdx")
    type_at_end_of(lab, lab.cell("clear"), "threadIdx", "\nif (x) {\nreturn;")
    lab.page.keyboard.press("Control+/")
    assert "\n    if (x) {\n        // return;" in source_of(lab)


def test_underlines_follow_typing_with_nothing_executed_and_survive_a_restart(lab):
    lab.open("typing.ipynb", KERNEL, "print('history', len(In))")
    cell = lab.cell("clear")
    type_at_end_of(lab, cell, "threadIdx", " /* 🙂 */ missing = 1;")
    mark = cell.locator(".gpukernel-error")
    assert mark.inner_text() == "missing"
    mark.hover()
    lab.page.locator(".gpukernel-hover", has_text="undeclared identifier 'missing'").wait_for()
    lab.page.evaluate("jupyterapp.shell.currentWidget.sessionContext.restartKernel()")
    type_at_end_of(lab, cell, "void clear", " int missing;")
    mark.wait_for(state="detached")
    lab.cell("history").locator(".cm-content").click()
    lab.page.keyboard.press("Control+Enter")
    lab.page.get_by_text("history 2").wait_for()


def test_interrupt_stops_a_kernel_and_the_underlines_catch_up(lab):
    endless = "%%gpukernel --device cpu spin<<<1, 1>>>()\n__global__ void spin() { for (;;) {} }"
    lab.open("busy.ipynb", LOAD, endless, KERNEL)
    lab.command("notebook:run-all-cells")
    lab.page.get_by_text("running for").wait_for()
    type_at_end_of(lab, lab.cell("clear"), "threadIdx", " absent();")
    lab.command("notebook:interrupt-kernel")
    lab.page.get_by_text("the cell was stopped").wait_for()
    lab.cell("clear").locator(".gpukernel-error").wait_for()


def test_a_click_on_a_finding_goes_to_the_kernels_cell_also_after_reopening(lab):
    racing = KERNEL.replace("x[threadIdx.x] = 0", "x[0] = threadIdx.x")
    lab.open("saved.ipynb", LOAD, racing, "clear[1, 2].sanitize(np.zeros(1, np.float32));")
    lab.run_all()
    lab.page.evaluate("jupyterapp.shell.currentWidget.context.save()")
    lab.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
    lab.open("saved.ipynb")
    lab.cell("sanitize").get_by_text("[data-race]").wait_for()
    lab.cell("sanitize").locator(".gpukernel-place").first.click()
    lab.page.locator(".jp-CodeCell", has_text="void clear").locator(".cm-focused").wait_for()
    lab.page.keyboard.type("@")
    assert "    x[0] @= threadIdx.x" in source_of(lab)


def test_tab_completes_options_groups_and_targets(lab):
    lab.open("tab.ipynb", LOAD, KERNEL)
    lab.run_all()
    for typed, whole in [(" --tar", "--target"), (" intel-d", "intel-dg2"), (" -Wno-diverg", "-Wno-divergent-barrier")]:
        type_at_end_of(lab, lab.cell("void clear"), "%%gpukernel", typed)
        lab.page.keyboard.press("Tab")
        lab.page.locator(".jp-Completer-item", has_text=whole).wait_for()
        lab.page.keyboard.press("Enter")
    assert source_of(lab).startswith("%%gpukernel --target intel-dg2 -Wno-divergent-barrier\n")


def test_the_explorers_slider_redraws_in_place(lab):
    explore = "wb.explore(lambda block: clear[1, block].bench(np.ones(64, np.float32)), block=[32, 64, 128])"
    lab.open("explore.ipynb", LOAD, KERNEL, explore)
    lab.run_all()
    cell = lab.cell("wb.explore")
    cell.locator("img").wait_for()
    cell.locator(".noUi-handle").press("End")
    cell.get_by_text("block=128: ").wait_for()
    assert cell.locator(".jp-OutputArea-child").count() == 1


def test_notebook_7_has_the_extension_too(lab):
    pytest.importorskip("notebook")
    lab.open("classic.ipynb", KERNEL.replace("= 0", "= nothing"))
    page = lab.page.context.new_page()
    page.goto(lab.page.url.partition("/lab")[0] + "/notebooks/classic.ipynb")
    assert page.locator(".gpukernel-error").inner_text(timeout=120_000) == "nothing"
    page.close()


def test_an_estimate_arrives_under_its_cell_after_later_cells_have_run(lab):
    hold = f"{LOAD}\nfrom workbench.notebook import estimating\nestimating._one_at_a_time.acquire()"
    launch = KERNEL.replace("%%gpukernel", "%%gpukernel --device cpu --gpu L4 clear<<<1, 32>>>(np.ones(32, 'f'))")
    lab.open("later.ipynb", hold, launch, "estimating._one_at_a_time.release()")
    lab.run_all()
    lab.cell("void clear").get_by_text("on the L4").wait_for()
    lab.cell("void clear").locator("img").wait_for()
    assert "estimating the time" not in lab.cell("void clear").inner_text()


FOLD = """%%gpukernel --device cpu --no-bench --trace fold<<<2, 64>>>(np.arange(128, dtype=np.int32))
__global__ void fold(int* x) {
    __shared__ int part[64];
    int me = threadIdx.x;
    part[me] = x[64 * blockIdx.x + me];
    for (int step = 32; step > 0; step /= 2) {
        __syncthreads();
        if (me < step) part[me] += part[me + step];
    }
    if (me == 0) x[64 * blockIdx.x] = part[0];
}"""
EXPLORE = "wb.explore(lambda block: clear[1, block].bench(np.ones(64, np.float32)), block=[32, 64])"
UNUSED = KERNEL.replace("%%gpukernel", "%%gpukernel -Wall  # on").replace("= 0;", "= 0;\n    int spare;")


def test_the_stepper_moves_by_line_by_barrier_and_to_another_block(lab):
    lab.open("steps.ipynb", LOAD, FOLD)
    lab.run_all()
    cell = lab.cell("void fold")
    for button, then in [("barrier »", "64 of 64 threads on line 7"), ("barrier »", "line 7, after 1 barrier")]:
        cell.get_by_role("button", name=button).click()
        cell.get_by_text(then).wait_for()
    for _ in range(2):
        cell.get_by_title("Back one step").click()
    cell.get_by_text("32 of 64 threads on line 8").wait_for()
    assert "read  part[0:64]    written  part[0:32]" in cell.inner_text()
    cell.get_by_role("spinbutton").first.fill("1")
    cell.get_by_role("spinbutton").first.press("Enter")
    cell.get_by_text("fold, block 1").wait_for()
    assert "160 162 164" in cell.inner_text()


def test_a_races_report_leads_to_its_step(lab):
    lab.open("race.ipynb", LOAD, FOLD.replace(" --trace", "").replace("__syncthreads();", ""))
    lab.run_all()
    lab.cell("void fold").get_by_role("button", name="step to it").click()
    lab.cell("void fold").get_by_text("fold has a data race on part: ").wait_for()


@pytest.mark.parametrize("application", ["lab/tree", "notebooks"])
def test_every_widget_works_after_a_reload_and_leaves_its_picture_after_its_kernel(lab, application):
    if application == "notebooks":
        pytest.importorskip("notebook")
    name = f"night-{application[:3]}.ipynb"
    lab.write(name, LOAD, UNUSED, EXPLORE, FOLD)
    with lab.window(f"{application}/{name}") as window:
        window.run_all()
        window.page.get_by_text("step 1 of").wait_for()
        window.save()
        window.reload()
        window.cell("spare").get_by_label("unused-variable (1)").uncheck()
        window.page.get_by_text("[unused-variable]").wait_for(state="detached")
        window.cell("spare").locator("select").select_option(label="intel-dg2 (Arc A770)")
        window.page.get_by_text("no problems found for intel-dg2").wait_for()
        window.cell("wb.explore").locator(".noUi-handle").press("End")
        window.cell("wb.explore").locator("img[alt^='median']").wait_for()
        window.page.get_by_title("Forward one step").click()
        window.page.get_by_text("step 2 of").wait_for()
        window.save()
        window.page.evaluate("jupyterapp.serviceManager.sessions.shutdownAll()")
        window.reload()
        for text in ("block=64; run the cell", "step 2 of", "no problems found for intel-dg2"):
            window.page.get_by_text(text).wait_for()
        assert not re.search("Error displaying|Loading widget", window.page.inner_text("body"))


def test_a_click_adds_the_offered_flags_and_the_edited_line_then_outranks_the_controls(lab):
    lab.open("flags.ipynb", UNUSED)  # with no `%load_ext`
    lab.run_all()
    cell = lab.cell("spare")
    cell.get_by_label("unused-variable (1)").uncheck()
    cell.locator(".gpukernel-flags").click()
    assert source_of(lab).startswith("%%gpukernel -Wall -Wno-unused-variable  # on\n")
    cell.locator(".cm-line").first.click(click_count=3)
    lab.page.keyboard.type("%%gpukernel -Werror=unused-variable\n")
    assert cell.locator(".gpukernel-error").inner_text() == "spare"


def test_a_misspelt_kernel_and_a_missing_semicolon_are_underlined_with_their_fixes(lab):
    lab.open("fixes.ipynb", KERNEL.replace("%%gpukernel", "%%gpukernel claer<<<1, 1>>>(x)").replace("0;", "0"))
    for underlined, fix in [("claer", "replace `claer` with `clear`"), ("0", "insert `;`")]:
        button = lab.page.get_by_role("button", name=f"Fix: {fix}")
        for _ in range(60):  # a fix is offered only once the text has been checked as it now is
            lab.page.mouse.move(0, 0)
            lab.page.locator(".gpukernel-error", has_text=underlined).hover()
            lab.page.wait_for_timeout(700)
            if button.count():
                break
        button.click(timeout=1000)
    assert source_of(lab) == KERNEL.replace("%%gpukernel", "%%gpukernel clear<<<1, 1>>>(x)")


def test_in_a_narrow_window_a_plot_keeps_its_size_and_text_wraps(lab):
    launch = KERNEL.replace("%%gpukernel", "%%gpukernel --device cpu --profile clear<<<1, 32>>>(np.ones(32, 'f'))")
    lab.write("narrow.ipynb", LOAD, launch)
    with lab.window("lab/tree/narrow.ipynb", width=480) as window:
        window.run_all()
        assert window.page.locator(".jp-RenderedImage img").last.bounding_box()["width"] > 700
        overflowing = "[...document.querySelectorAll('.jp-OutputArea pre')].filter(x => x.scrollWidth > x.clientWidth)"
        assert window.page.evaluate(f"{overflowing}.map(x => x.innerText)") == []
