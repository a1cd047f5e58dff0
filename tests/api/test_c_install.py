"""A C program outside the checkout builds against the installed library."""

import os
import subprocess

import pytest

from support import ROOT

EXAMPLE = ROOT / "examples" / "repetition_code.c"
EXPECTED = "D0=0 D1=0: L0=0\nD0=1 D1=0: L0=1\nD0=0 D1=1: L0=0\nD0=1 D1=1: L0=0\n"


def output_of(*command, **more):
    return subprocess.check_output(command, text=True, **more)


def test_pkg_config(c_library, tmp_path):
    environment = os.environ | {"PKG_CONFIG_PATH": f"{c_library}/lib/pkgconfig"}
    flags = output_of("pkg-config", "--cflags", "--libs", "qbaton", env=environment).split()
    strict = ["-std=c99", "-pedantic", "-Wall", "-Werror"]
    output_of(
        "cc", *strict, EXAMPLE, *flags, f"-Wl,-rpath,{c_library}/lib", "-o", tmp_path / "example"
    )
    assert output_of(tmp_path / "example") == EXPECTED


@pytest.mark.parametrize("target", ["qbaton::qbaton", "qbaton::qbaton_static"])
def test_cmake(c_library, tmp_path, target):
    (tmp_path / "CMakeLists.txt").write_text(
        "cmake_minimum_required(VERSION 3.18)\nproject(user C)\nfind_package(qbaton 0.1 REQUIRED)\n"
        f'add_executable(example "{EXAMPLE}")\ntarget_link_libraries(example {target})\n'
    )
    output_of("cmake", "-S", tmp_path, "-B", tmp_path / "build", f"-DCMAKE_PREFIX_PATH={c_library}")
    output_of("cmake", "--build", tmp_path / "build")
    assert output_of(tmp_path / "build" / "example") == EXPECTED


def test_the_example_of_a_stream(c_library, tmp_path):
    flags = [f"-I{c_library}/include", f"-L{c_library}/lib", f"-Wl,-rpath,{c_library}/lib"]
    output_of("cc", ROOT / "examples/stream.c", *flags, "-lqbaton", "-o", tmp_path / "stream")
    assert output_of(tmp_path / "stream") == "L0=1, known in round 506\nL0=1 after 1000 rounds\n"


def test_only_the_headers_functions_are_exported(c_library):
    names = output_of(
        "nm", "-D", "--defined-only", "-j", c_library / "lib" / "libqbaton.so"
    ).split()
    header = (c_library / "include" / "qbaton.h").read_text()
    assert len(names) == header.count("\nQB_API ")
    assert all(name.startswith("qb_") and f"{name}(" in header for name in names)
