"""Programs written against the first release still work: in Python, in the shell and in C."""

import re
import subprocess

import pytest
from public_names import COMMANDS, accepts_the_same_calls, flags_of, public_names
from release_cases import RELEASE, c_program_output, stored


def test_python_names_and_parameters():
    released, today = stored("python_names"), public_names()
    assert sorted(released.keys() - today.keys()) == []
    changed = {
        name: (parameters, today[name])
        for name, parameters in released.items()
        if parameters is not None and not accepts_the_same_calls(parameters, today[name] or [])
    }
    assert changed == {}


@pytest.mark.parametrize(
    ("parameters", "is_compatible"),
    [
        ("a b=1 * c=2", True),
        ("a b=1 d=0 * e=0 c=2 **more", True),
        ("a b=1 c=2", True),
        ("a d=0 b=1 * c=2", False),
        ("a * b=1 c=2", False),
        ("a b=1 * c=3", False),
        ("a b=1 * c=2 d", False),
        ("a b=1", False),
    ],
)
def test_the_comparison_of_parameters(parameters, is_compatible):
    assert accepts_the_same_calls(["a", "b=1", "*", "c=2"], parameters.split()) == is_compatible


@pytest.mark.parametrize("command", COMMANDS)
def test_flags(command):
    assert set(stored("flags")[command]) - set(flags_of(command)) == set()


@pytest.mark.parametrize("header", ["released", "installed"])
def test_a_c_program_prints_what_it_did(header, c_library, tmp_path):
    header_folder = RELEASE if header == "released" else c_library / "include"
    printed = c_program_output(header_folder, c_library / "lib", tmp_path)
    expected = (RELEASE / "c_program.txt").read_text().splitlines()
    assert [line for line in expected if line not in printed] == []


def test_c_functions_keep_their_types_and_are_exported(c_library, tmp_path):
    """The compiler refuses a released declaration that conflicts with today's header, and the
    linker a function that the shared library no longer exports."""
    header = (RELEASE / "qbaton.h").read_text()
    declarations = re.findall(r"^(?:QB_API|typedef int) [^;]*;", header, re.MULTILINE)
    names = re.findall(r"^QB_API [^(]*\b(qb_\w+)\(", header, re.MULTILINE)
    assert len(names) == header.count("\nQB_API ") > 0
    addresses = ", ".join(f"(void *){name}" for name in names)
    # The addresses come first, so that today's header must declare every name too.
    lines = ["#include <qbaton.h>", f"void *used[] = {{{addresses}}};", *declarations]
    (tmp_path / "main.c").write_text("\n".join([*lines, "int main(void) { return 0; }"]))
    flags = ["-Werror", f"-I{c_library}/include", f"-L{c_library}/lib", "-lqbaton"]
    subprocess.run(["cc", "main.c", *flags], cwd=tmp_path, check=True)
    assert (c_library / "lib" / "libqbaton.so.0").exists(), "released programs load this name"
