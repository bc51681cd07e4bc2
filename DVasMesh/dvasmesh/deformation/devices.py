"""Where, and in what precision, the networks run."""

import os

import torch

from dvasmesh.errors import InputError


def choose_device(name: str | None) -> torch.device:
    """Return the named device, or by default CUDA when there is one."""
    if name is None:
        return torch.device("cuda" if torch.cuda.is_available() else "cpu")
    available = [
        "cpu",
        *(["cuda"] * torch.cuda.is_available()),
        *(f"cuda:{k}" for k in range(torch.cuda.device_count())),
    ]
    if name not in available:
        raise InputError(f"there is no device {name!r} here; choose from {', '.join(available)}")
    return torch.device(name)


def fast_precision(device: torch.device) -> torch.autocast:
    """Return a context that uses bfloat16 where the hardware has it. ``DVASMESH_FP32=1`` turns that off."""
    if device.type == "cuda":
        is_fast = torch.cuda.get_device_capability(device)[0] >= 8
    else:
        is_fast = getattr(torch.cpu, "_is_avx512_bf16_supported", bool)()  # torch 2.2 cannot tell
    if is_fast and os.environ.get("DVASMESH_FP32") != "1":
        return torch.autocast(device.type, torch.bfloat16)
    return torch.autocast("cpu", enabled=False)
