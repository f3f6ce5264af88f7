"""A setting for the memory allocator. It lasts as long as the process, so lmlib makes it only in its own processes."""

import ctypes
import platform

M_TRIM_THRESHOLD, M_MMAP_THRESHOLD = -1, -3  # the names of two options in glibc's malloc.h


def keep_freed_memory() -> None:
    """Have glibc keep the memory that one training step frees, because the next step will ask for it again.

    By default it gives a large model's gradients back to the system after every step. Dask has it give everything
    back, which nearly doubles the time of a small model's step.
    """
    if platform.libc_ver()[0] == "glibc":
        libc = ctypes.CDLL(None)
        libc.mallopt(M_MMAP_THRESHOLD, 32 * 2**20)  # the largest value that glibc accepts
        libc.mallopt(M_TRIM_THRESHOLD, 2**30)
