"""Identify the processor on which a benchmark runs, because the speedups over the peers depend on it."""

import platform
from pathlib import Path

import numpy as np

CPU_INFO_PATH = Path("/proc/cpuinfo")
# NumPy reports x86-64 microarchitecture levels. Each maps to the widest vector instruction set it includes.
_INSTRUCTION_SETS_BY_LEVEL = {"X86_V2": "SSE4.2", "X86_V3": "AVX2", "X86_V4": "AVX-512"}


def describe_processor() -> str:
    """Return one line with the processor's model and its widest vector instruction set."""
    return (
        f"Processor: {read_processor_model()}. Widest vector instruction set: {get_vector_instruction_set()}."
    )


def read_processor_model(cpu_info_path: Path = CPU_INFO_PATH) -> str:
    """Return the model name in `cpu_info_path`, or the platform's processor type if there is none.

    The file exists only on Linux, and has no model name on most ARM machines.
    """
    if cpu_info_path.exists():
        for line in cpu_info_path.read_text(encoding="utf-8").splitlines():
            key, _, value = line.partition(":")
            if key.strip() == "model name":
                return value.strip()
    return platform.processor() or platform.machine()


def get_vector_instruction_set() -> str:
    """Return the widest vector instruction set that NumPy detects on this processor, or "none"."""
    # NumPy lists the extensions in ascending order, and omits a list that is empty.
    extensions = np.show_config(mode="dicts").get("SIMD Extensions", {})
    supported_names: list[str] = [*extensions.get("baseline", ()), *extensions.get("found", ())]
    if not supported_names:
        return "none"
    return _INSTRUCTION_SETS_BY_LEVEL.get(supported_names[-1], supported_names[-1])
