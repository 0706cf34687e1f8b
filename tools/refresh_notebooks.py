"""Runs the lessons and saves their outputs, with still pictures in the place of widgets.

python tools/refresh_notebooks.py [NOTEBOOK...]
"""

import sys
import time
from pathlib import Path

import nbclient
import nbformat

for path in list(map(Path, sys.argv[1:])) or sorted((Path(__file__).parents[1] / "notebooks").glob("*.ipynb")):
    notebook, start = nbformat.read(path, 4), time.monotonic()
    metadata = dict(notebook.metadata)
    nbclient.execute(notebook, store_widget_state=False, record_timing=False)
    for cell in (cell for cell in notebook.cells if cell.cell_type == "code"):
        cell.outputs = [each for each in cell.outputs if each.get("data", {}).get("text/plain") != ""]
        for output in (each for each in cell.outputs if "data" in each):
            output.data = {kind: data for kind, data in output.data.items() if "widget" not in kind}
            output.metadata.pop("gpukernel", None)
    notebook.metadata = metadata
    nbformat.write(notebook, path)
    print(f"{path.name}: {time.monotonic() - start:.0f} s")
