"""The layering check, on mock source trees. scripts/lint runs the check on src/ itself."""

import itertools
import subprocess
import sys

import pytest

from support import ROOT

ORDER = "base model device stage sample relay osd compose belief lookup correlated window"
ORDER += " priors rare api io cli"


def including(*names):
    return "".join(f'#include "{name}"\n' for name in names)


@pytest.fixture
def offences(tmp_path):
    """Writes files, given as {path: text}, and returns the lines that the check prints."""

    def check(files):
        for name, text in files.items():
            (tmp_path / name).parent.mkdir(parents=True, exist_ok=True)
            (tmp_path / name).write_text(text)
        command = [sys.executable, ROOT / "scripts/check_layers.py", tmp_path]
        result = subprocess.run(command, capture_output=True, text=True)
        assert (result.returncode, result.stderr) == (1 if result.stdout else 0, "")
        return result.stdout.splitlines()

    return check


def test_a_tree_that_runs_one_way_passes(offences):
    files = {
        "base/bits.h": '#include <stdint.h>\n#include "qbaton.h"\n',
        "model/model.h": including("base/bits.h"),
        "model/model.c": including("model/model.h", "base/bits.h"),
        "relay/cpu/lanes.h": including("model/model.h"),
        "relay/engine.c": including("relay/cpu/lanes.h", "model/model.h"),
    }
    assert offences(files) == []


def test_every_pair_of_folders(offences):
    layers = ORDER.split()
    files = {f"{layer}/header.h": "" for layer in layers}
    files |= {f"{a}/uses_{b}.c": including(f"{b}/header.h") for a in layers for b in layers}
    forbidden = [*itertools.combinations(layers, 2), ("device", "model")]
    assert sorted(line.partition(",")[0] for line in offences(files)) == sorted(
        f"{a}/uses_{b}.c:1 includes {b}/header.h" for a, b in forbidden
    )


@pytest.mark.parametrize("suffix", ["c", "h", "cl"])
@pytest.mark.parametrize("name", ['"model/a.h"', "<model/a.h>", '"../../model/a.h"'])
def test_an_offence_gives_its_line_and_the_rule(offences, suffix, name):
    source = f"device/cuda/driver.{suffix}"
    assert offences({"model/a.h": "", source: f"/* Two\nlines */\n#  include {name}\n"}) == [
        f"{source}:3 includes model/a.h, but device may include only base, device"
    ]


def test_comments_hide_includes_but_strings_do_not(offences):
    include = including("cli/a.h")
    files = {"base/a.c": f"/*\n{include}*/\n// {include}", "cli/a.h": ""}
    files["base/b.c"] = f'char *start = "/*";\n{include}char *end = "*/";\n'
    assert offences(files) == ["base/b.c:2 includes cli/a.h, but base may include only base"]


def test_a_source_file_and_its_header_are_one_unit(offences):
    files = {"osd/a.c": including("osd/a.h", "osd/b.h"), "osd/b.c": including("b.h", "a.h")}
    assert offences(files | {"osd/a.h": "", "osd/b.h": ""}) == [
        "circle: osd/a.c:2 includes osd/b.h; osd/b.c:2 includes osd/a.h"
    ]


def test_each_circle_is_printed_once(offences):
    edges = {"a": "b", "b": "c", "c": "ad", "d": "c", "e": "a"}
    files = {f"io/{a}.h": including(*(f"{b}.h" for b in edges[a])) for a in edges}
    assert offences(files) == [
        "circle: io/a.h:1 includes io/b.h; io/b.h:1 includes io/c.h; io/c.h:1 includes io/a.h",
        "circle: io/c.h:2 includes io/d.h; io/d.h:1 includes io/c.h",
    ]


def test_files_of_one_name_in_two_folders_are_two_units(offences):
    files = {"relay/cpu/plan.h": "", "relay/gpu/plan.c": including("relay/a.h")}
    assert offences(files | {"relay/a.h": including("relay/cpu/plan.h")}) == []


@pytest.mark.parametrize("file", ["gpu/engine.c", "loose.h"])
def test_a_file_outside_the_known_folders_fails(offences, file):
    assert offences({file: ""}) == [f"{file} is in none of the folders {ORDER.replace(' ', ', ')}"]


def test_an_empty_tree_fails(offences, tmp_path):
    assert offences({}) == [f"{tmp_path} holds no source files"]
