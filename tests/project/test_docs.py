"""Checks the manual's links, and runs the code in docs/getting-started.md as it is written."""

import os
import re
import subprocess

import pytest

from qbaton import _options
from support import ROOT, SCRIPTS

PAGES = [ROOT / "README.md", *sorted((ROOT / "docs").glob("*.md"))]


def blocks(page, language):
    return re.findall(rf"```{language}\n(.*?)```", (ROOT / page).read_text(), re.DOTALL)


def anchors(page):
    titles = re.findall(r"^#+ (.*)", page.read_text(), re.MULTILINE)
    return {re.sub(r"[^\w -]", "", title.lower()).replace(" ", "-") for title in titles}


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_links(page):
    prose = re.sub(r"```.*?```", "", page.read_text(), flags=re.DOTALL)
    for path, anchor in re.findall(r"\]\((?!https:)([^)#]*)#?([^)]*)\)", prose):
        target = page.parent / path if path else page
        assert target.exists(), path
        assert not anchor or anchor in anchors(target), f"{path}#{anchor}"


def test_every_option_and_page_is_listed():
    options, readme = (ROOT / "docs/options.md").read_text(), PAGES[0].read_text()
    assert [name for name in _options.NAMES if f"`{name}`" not in options] == []
    assert [page.name for page in PAGES[1:] if f"](docs/{page.name})" not in readme] == []


def test_getting_started_in_python(capsys):
    exec("\n".join(blocks("docs/getting-started.md", "python")), {})
    rate, *_, correction = capsys.readouterr().out.splitlines()
    assert float(rate.split()[0]) == pytest.approx(0.0032, abs=0.0028)
    assert correction == "[0 0 1 0 0 0 0]"


def test_priors_for_each_shot(capsys):
    for example in blocks("docs/priors.md", "python"):
        exec(example, {})
    hard, soft, erasure = (float(line.split()[0]) for line in capsys.readouterr().out.splitlines())
    assert erasure == pytest.approx(0.2**5 / 2, abs=1e-4)
    assert 0 < 2 * soft < hard


def test_long_runs_and_real_time(capsys):
    exec("\n".join(blocks("docs/streams.md", "python")), {})
    assert capsys.readouterr().out.startswith("88 rounds so far flip [")


def test_switching_from_ldpc(capsys):
    exec(blocks("docs/ldpc.md", "python")[0], {})
    assert capsys.readouterr().out.endswith(" True\n")


def test_rare_failures(capsys):
    exec(blocks("docs/estimate.md", "python")[0], names := {})
    assert "by splitting" in capsys.readouterr().out
    assert 1e-14 < names["result"].rate < 1e-11


def test_getting_started_in_the_shell(tmp_path):
    _, *after_installing = blocks("docs/getting-started.md", "sh")
    environment = os.environ | {"PATH": f"{SCRIPTS}:{os.environ['PATH']}"}
    printed = subprocess.check_output(
        ["bash", "-ec", "\n".join(after_installing)], cwd=tmp_path, env=environment, text=True
    )
    assert re.match(r"\d\d? / 10000\n.*qbaton_relay:auto_version=1:preset=auto", printed, re.DOTALL)
