"""Builds each .pyx in fastdbm/_kernels/cpu against the stable ABI, with its tier's flags."""

import os
from pathlib import Path

from Cython.Build import cythonize
from setuptools import Extension, setup
from setuptools.command.build_ext import build_ext

SOURCES = Path("fastdbm/_kernels/cpu")

# cpu_features.h tests the CPU for these same features.
AVX2 = ["-mavx2", "-mfma", "-mbmi", "-mbmi2", "-mpopcnt"]
AVX512 = [*AVX2, "-mavx512f", "-mavx512bw", "-mavx512dq", "-mavx512vl"]
X86_TIERS = {
    "avx2": {"gnu": AVX2, "msvc": ["/arch:AVX2"]},
    "avx512": {"gnu": AVX512, "msvc": ["/arch:AVX512"]},
}
COMMON = {
    "gnu": [
        *["-O3", "-g0", "-fno-math-errno", "-fno-wrapv", "-fno-strict-aliasing"],
        "-Wno-unused-function",
        "-ffp-contract=off",  # so that objectives have the same value on every tier
        # Tiles need constant widths. Before 3.3, Cython has recursive helpers that this breaks.
        "-DCYTHON_INLINE=inline __attribute__((always_inline))",
    ],
    "msvc": [],
}


class BuildTiers(build_ext):
    def finalize_options(self):
        super().finalize_options()
        self.parallel = self.parallel or os.cpu_count()
        if not self.plat_name.endswith(("x86_64", "amd64")):
            self.extensions = [e for e in self.extensions if stem(e) not in X86_TIERS]

    def build_extension(self, extension):
        family = "msvc" if self.compiler.compiler_type == "msvc" else "gnu"
        tier_flags = X86_TIERS.get(stem(extension), {}).get(family, [])
        extension.extra_compile_args = COMMON[family] + tier_flags
        super().build_extension(extension)


def stem(extension):
    return extension.name.rpartition(".")[2]


extensions = [
    Extension(
        ".".join(source.with_suffix("").parts),
        [source.as_posix()],
        include_dirs=[SOURCES.as_posix()],
        depends=[header.as_posix() for header in SOURCES.glob("*.h")],
        define_macros=[("Py_LIMITED_API", "0x030B0000")],
        py_limited_api=True,
    )
    for source in sorted(SOURCES.glob("*.pyx"))
]
setup(
    ext_modules=cythonize(
        extensions,
        build_dir="build",
        compiler_directives={
            "language_level": 3,
            "boundscheck": False,
            "wraparound": False,
            "initializedcheck": False,
            "cdivision": True,
            "auto_pickle": False,
        },
    ),
    cmdclass={"build_ext": BuildTiers},
    options={"bdist_wheel": {"py_limited_api": "cp311"}},
)
