"""The machine that a job runs on."""

import ctypes
import os
import platform
import re
import shutil
import subprocess
import sys
from contextlib import suppress
from datetime import UTC, datetime
from functools import cache
from importlib.metadata import version
from pathlib import Path
from typing import Any

PACKAGES = ("polycast", "numpy", "pandas", "scipy", "torch", "statsforecast", "transformers")


def cores() -> int:
    return len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1


def gpus() -> list[str]:
    """As CUDA_VISIBLE_DEVICES names them."""
    if (visible := os.environ.get("CUDA_VISIBLE_DEVICES")) is not None:
        return [name for name in visible.split(",") if name not in ("", "-1")]
    if not shutil.which("nvidia-smi"):
        return []
    listed = subprocess.run(["nvidia-smi", "-L"], capture_output=True, text=True, check=False).stdout
    return re.findall(r"^GPU (\d+):", listed, re.MULTILINE)


def describe() -> dict[str, Any]:
    cuda = _cuda_in_use()
    return {
        "host": platform.node(),
        "system": f"{platform.system()} {platform.release()} {platform.machine()}",
        "processor": _processor(),
        "threads": os.environ.get("OMP_NUM_THREADS") or str(cores()),
        "gpu": cuda.get_device_name() if cuda else None,
        "finished": datetime.now(UTC).isoformat(timespec="seconds"),
        "versions": {
            "python": platform.python_version(),
            **{name: _version(name) for name in PACKAGES if name in sys.modules},
        },
    }


class MemoryGauge:
    """How far memory rose above its level at the start, the GPU's included. Only Linux tells the host's."""

    def __init__(self) -> None:
        with suppress(OSError, AttributeError, TypeError):
            ctypes.CDLL(None).malloc_trim(0)  # or a job would be measured on what the last one freed
        with suppress(OSError):
            Path("/proc/self/clear_refs").write_text("5")  # forget the earlier peak
        if cuda := _cuda_in_use():
            cuda.reset_peak_memory_stats()
        self.start = _kilobytes("VmRSS")

    def rise(self) -> int:
        cuda = _cuda_in_use()
        return 1024 * max(_kilobytes("VmHWM") - self.start, 0) + (cuda.max_memory_allocated() if cuda else 0)


def _cuda_in_use() -> Any:
    cuda = sys.modules.get("torch.cuda")
    return cuda if cuda and cuda.is_initialized() else None


def _kilobytes(field: str) -> int:
    return int(_system_fact("/proc/self/status", rf"{field}:\s*(\d+)") or 0)


@cache
def _processor() -> str:
    return _system_fact("/proc/cpuinfo", r"model name\s*: (.*)") or platform.processor()


def _system_fact(file: str, pattern: str) -> str | None:
    found = re.search(pattern, Path(file).read_text()) if Path(file).exists() else None
    return found[1] if found else None


_version = cache(version)
