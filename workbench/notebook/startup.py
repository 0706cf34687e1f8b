"""`gpukernel lab` names this file in PYTHONSTARTUP, so that the magics work without `%load_ext`.

It runs in the user's namespace, of any Python that the server starts, and leaves no name there.
"""


def _start() -> None:
    import builtins
    import importlib.util
    import os
    import pathlib

    if hasattr(builtins, "get_ipython") and importlib.util.find_spec("workbench"):
        importlib.import_module("workbench").load_ipython_extension(builtins.get_ipython())
    if own := os.environ.get("GPUKERNEL_OWN_STARTUP"):
        exec(compile(pathlib.Path(own).read_bytes(), own, "exec"), globals())


_start()
del _start
