"""A real JupyterLab in headless Chromium."""

import os
import re
import shutil
import subprocess
import sys
import threading
import uuid
from contextlib import contextmanager

import pytest
import urllib3

QUIET = ["--disable-background-networking", "--disable-component-update", "--disable-sync", "--disable-quic"]
SETTINGS = [
    *(
        "--no-browser",
        "--LabApp.expose_app_in_browser=True",
        "--JupyterNotebookApp.expose_app_in_browser=True",
        "--LabApp.news_url=",
    ),
    "--LabApp.check_for_updates_class=jupyterlab.NeverCheckForUpdate",
]


class Lab:
    def __init__(self, page, folder):
        self.page, self.folder = page, folder

    def command(self, name, **arguments):
        self.page.evaluate("([name, given]) => { jupyterapp.commands.execute(name, given) }", [name, arguments])

    def wait_until_idle(self):
        self.page.wait_for_function(
            "window.jupyterapp?.shell.currentWidget?.sessionContext?.session?.kernel?.status === 'idle'"
        )

    def write(self, name, *sources):
        import nbformat

        cells = [nbformat.v4.new_code_cell(source) for source in sources]
        kernel = {"kernelspec": {"name": "python3", "display_name": "Python 3"}}
        nbformat.write(nbformat.v4.new_notebook(cells=cells, metadata=kernel), self.folder / name)

    @contextmanager
    def window(self, address, width=1100):
        """Another page on the same server, such as `notebooks/NAME` for Notebook 7."""
        page = self.page.context.new_page()
        try:
            page.set_viewport_size({"width": width, "height": self.page.viewport_size["height"]})
            page.set_default_timeout(120_000)
            page.goto(
                f"{self.page.url.partition('/lab')[0]}/{address.replace('lab/', f'lab/workspaces/{uuid.uuid4()}/')}"
            )
            (window := Lab(page, self.folder)).wait_until_idle()
            yield window
        finally:
            page.close()

    def save(self):
        self.wait_until_idle()
        self.page.evaluate("jupyterapp.shell.currentWidget.context.save()")

    def reload(self):
        self.page.reload()
        self.wait_until_idle()

    def open(self, name, *sources):
        """With sources, a new notebook of those cells."""
        if sources:
            self.write(name, *sources)
        self.page.evaluate("[...jupyterapp.shell.widgets('main')].forEach(widget => widget.dispose())")
        self.command("docmanager:open", path=name)
        self.page.wait_for_function("name => jupyterapp.shell.currentWidget?.context?.path === name", arg=name)
        self.wait_until_idle()

    def run_all(self):
        self.command("notebook:clear-all-cell-outputs")
        self.page.evaluate("() => jupyterapp.commands.execute('notebook:run-all-cells').then(() => {})")

    def cell(self, text):
        return self.page.locator(".jp-CodeCell", has_text=text).first


@contextmanager
def lab_in(folder, height=3400):
    """What `gpukernel lab` opens."""
    playwright = pytest.importorskip("playwright.sync_api")
    chromium = shutil.which("chromium") or pytest.skip("chromium is not on the PATH")
    command = [sys.executable, "-m", "workbench", "lab", *SETTINGS]
    environment = os.environ | {f"JUPYTER_{kind}_DIR": str(folder / kind) for kind in ("CONFIG", "RUNTIME")}
    with (
        subprocess.Popen(command, cwd=folder, env=environment, stderr=subprocess.PIPE, text=True) as server,
        playwright.sync_playwright() as driver,
    ):
        try:
            url = next(found[0] for line in server.stderr if (found := re.search(r"http://127\S+token=\w+", line)))
            threading.Thread(target=server.stderr.read, daemon=True).start()  # a full pipe would stop it
            urllib3.request("HEAD", url, retries=urllib3.Retry(8, backoff_factor=0.2))  # it listens a moment later
            page = driver.chromium.launch(executable_path=chromium, args=QUIET).new_context().new_page()
            page.set_viewport_size({"width": 1100, "height": height})
            page.set_default_timeout(120_000)
            page.goto(url)
            page.get_by_text("| Idle").wait_for()
            yield Lab(page, folder / "gpukernel-notebooks")
        finally:
            server.terminate()
