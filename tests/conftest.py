import os
import signal
import subprocess
import sys
import tempfile
import warnings

import numpy as np
import pytest

import workbench as wb
from tests.support import children, routes, seen_sources, stand_in
from tests.support.stand_in.models import MODELS
from workbench.devices.cuda import nvidia
from workbench.devices.opencl.survey import survey
from workbench.notebook import session


def pytest_addoption(parser):
    parser.addoption("--only-gpu-may-skip", action="store_true", help="fail a test that lacks an optional part")
    parser.addoption("--kernels", type=int, default=20, help="how many random kernels to try")
    parser.addoption("--stand-in", action="store_true", help="run the GPU tests on a stand-in driver, as each model")
    parser.addoption("--stand-in-as", choices=MODELS, help="run them on the stand-in as one model")
    parser.addoption("--nvrtc", action="store_true", help="also compile every source that a test uses with NVRTC")


def pytest_cmdline_main(config):
    """A process has one driver, so each model of GPU gets a run of its own."""
    if config.option.stand_in_as or not config.option.stand_in:
        return None
    command = [sys.executable, "-m", "pytest", *config.invocation_params.args]
    return next(filter(None, [subprocess.run([*command, f"--stand-in-as={model}"]).returncode for model in MODELS]), 0)


def pytest_configure(config):
    signal.signal(signal.SIGINT, signal.default_int_handler)  # a shell's background job starts with it ignored
    if sys.dont_write_bytecode:  # the tests start hundreds of Pythons, and each would compile the workbench again
        bytecode = tempfile.TemporaryDirectory(prefix="bytecode-", ignore_cleanup_errors=True)
        config.add_cleanup(bytecode.cleanup)
        os.environ.update(PYTHONDONTWRITEBYTECODE="", PYTHONPYCACHEPREFIX=bytecode.name)
    if model := config.option.stand_in_as:
        config.add_cleanup(stand_in.activate(model).cleanup)
    if config.option.nvrtc:
        folder = tempfile.TemporaryDirectory(prefix="sources-")
        config.add_cleanup(folder.cleanup)
        os.environ[seen_sources.FOLDER] = folder.name
        children.install(seen_sources.__name__)


def pytest_report_header(config):
    model = config.option.stand_in_as
    return f"GPU: a stand-in driver, as the {model}" if model else None


@pytest.hookimpl(wrapper=True)
def pytest_runtest_teardown(item):
    yield
    if item.config.option.nvrtc and (refusals := list(seen_sources.refusals(item.get_closest_marker("nvcc_only")))):
        pytest.fail("\n\n".join(refusals), pytrace=False)


@pytest.hookimpl(wrapper=True)
def pytest_runtest_makereport(item):
    report = yield
    if report.skipped and item.config.getoption("--only-gpu-may-skip") and not item.get_closest_marker("gpu"):
        report.outcome, report.longrepr = "failed", f"only GPU tests may skip: {report.longrepr}"
    return report


def pytest_runtest_setup(item):
    is_stand_in = item.config.option.stand_in_as
    if item.get_closest_marker("gpu") and (why_unavailable := nvidia.why_unavailable()):
        (pytest.fail if is_stand_in else pytest.skip)(why_unavailable)
    if item.get_closest_marker("stand_in") and not is_stand_in:
        pytest.skip("only the stand-in driver can be told to do this; use --stand-in")
    if item.get_closest_marker("hardware") and item.get_closest_marker("gpu") and is_stand_in:
        pytest.skip("the stand-in driver cannot run this")


@pytest.fixture
def no_alarms():
    """So every kernel that a test runs as correct is also a test against false alarms."""
    with warnings.catch_warnings(action="error", category=wb.KernelWarning):
        yield


@pytest.fixture(params=["cpu", pytest.param("cuda", marks=pytest.mark.gpu)])
def device(request, no_alarms):
    """Behaviour is the same on every device."""
    return request.param


@pytest.fixture
def build(device):
    return lambda source, *flags: routes.build_on(device, source, flags)


@pytest.fixture(params=["literal", "optimized", "avx2", "nvrtc", pytest.param("cuda", marks=pytest.mark.gpu)])
def build_each_way(request, no_alarms):
    """Every way in which a source becomes code that runs."""
    return lambda source, *flags: routes.build(request.param, source, flags)


@pytest.fixture(scope="session")
def opencl_device():
    found, why_unavailable = survey()
    return f"opencl:{found[0].index}" if found else pytest.skip(why_unavailable)


@pytest.fixture
def rng():
    return np.random.default_rng(2024)


@pytest.fixture(autouse=True)
def _forget_named_cells():
    yield
    session.named_cells.clear()
