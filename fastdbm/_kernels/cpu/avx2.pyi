from fastdbm._kernels.cpu.portable import *  # noqa: F403
