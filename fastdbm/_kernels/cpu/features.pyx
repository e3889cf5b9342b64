cdef extern from "cpu_features.h":
    bint has_avx2()
    bint has_avx512()


def runnable_tiers():
    """The tiers that this CPU can run, slowest first."""
    return ["portable"] + ["avx2"] * has_avx2() + ["avx512"] * has_avx512()
