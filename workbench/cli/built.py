"""Runs a program that `gpukernel nvcc` has built. Its own start calls this, with its path and then its whole `argv`."""

import sys
from pathlib import Path

from workbench.cli import running
from workbench.errors import WorkbenchError

if __name__ == "__main__":
    path, name, *arguments = sys.argv[1:]
    try:
        sys.exit(running.run([Path(path)], [], arguments, as_json=False, name=name))
    except WorkbenchError as error:
        sys.exit(f"{name}: {error}")
    except KeyboardInterrupt:
        sys.exit(130)
