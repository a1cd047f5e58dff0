"""A C program outside the checkout builds against the installed library."""

import os
import subprocess

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples" / "repetition_code.c"
EXPECTED = "D0=0 D1=0: L0=0\nD0=1 D1=0: L0=1\nD0=0 D1=1: L0=0\nD0=1 D1=1: L0=0\n"


def output_of(*command, **more):
    return subprocess.check_output(command, text=True, **more)


@pytest.fixture(scope="module")
def prefix(tmp_path_factory):
    build, prefix = tmp_path_factory.mktemp("build"), tmp_path_factory.mktemp("prefix")
    output_of(
        "cmake", "-S", ROOT, "-B", build, "-DCMAKE_BUILD_TYPE=Debug", "-DCMAKE_INSTALL_LIBDIR=lib"
    )
    output_of("cmake", "--build", build, "--parallel", "4")
    output_of("cmake", "--install", build, "--prefix", prefix)
    return prefix


def test_pkg_config(prefix, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{prefix}/lib/pkgconfig"}
    flags = output_of("pkg-config", "--cflags", "--libs", "qbaton", env=environment).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
    output_of(
        "cc", *strict, EXAMPLE, *flags, f"-Wl,-rpath,{prefix}/lib", "-o", tmp_path / "example"
    )
    assert output_of(tmp_path / "example") == EXPECTED


@pytest.mark.parametrize("target", ["qbaton::qbaton", "qbaton::qbaton_static"])
def test_cmake(prefix, tmp_path, target):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(qbaton 0.1 REQUIRED)\n"
        f'add_executable(example "{EXAMPLE}")\ntarget_link_libraries(example {target})\n'
    )
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={prefix}")
    output_of("cmake", "--build", tmp_path / "build")
    assert output_of(tmp_path / "build" / "example") == EXPECTED


def test_only_the_headers_functions_are_exported(prefix):
    names = output_of("nm", "-D", "--defined-only", "-j", prefix / "lib" / "libqbaton.so").split()
    header = (prefix / "include" / "qbaton.h").read_text()
    assert len(names) == header.count("\nQB_API ")
    assert all(name.startswith("qb_") and f"{name}(" in header for name in names)
