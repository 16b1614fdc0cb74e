import compileall
import logging
import os
import sys
from pathlib import Path

import pytest
from hypothesis import HealthCheck, settings

os.environ["PATH"] = f"{Path(sys.executable).parent}{os.pathsep}{os.environ['PATH']}"
os.environ.setdefault("OMP_NUM_THREADS", "1")  # The workers already fill the cores.
os.environ.setdefault("PYTHON_CPU_COUNT", "1")  # `train` and `fuse` would take them all.
os.environ["ATEN_CPU_CAPABILITY"] = "avx2"  # float32 on every processor; test_kernels.py covers bfloat16.
# Hundreds of commands are started, and where Python may write no bytecode each would compile the package anew.
compileall.compile_dir(Path(__file__).resolve().parents[1] / "src", quiet=1)
settings.register_profile(
    "seeded", derandomize=True, deadline=None, database=None, suppress_health_check=list(HealthCheck)
)
settings.load_profile("seeded")


@pytest.fixture(scope="session")
def shared():
    path = Path(__file__).resolve().parents[2] / "shared/data"
    if not path.is_dir():
        pytest.skip("the real data is not in ../shared/data")
    return path


@pytest.fixture(scope="session")
def clip():
    from captionlab.encoders.clip import Clip

    return Clip("ViT-B-32-quickgelu", "openai")


@pytest.fixture(scope="session", autouse=True)
def _own_cache(tmp_path_factory):
    os.environ["CAPTIONLAB_CACHE"] = str(tmp_path_factory.mktemp("cache"))


@pytest.fixture(autouse=True)
def _isolate(tmp_path, monkeypatch):
    monkeypatch.setattr(logging.getLogger("captionlab"), "handlers", [])
    monkeypatch.chdir(tmp_path)
