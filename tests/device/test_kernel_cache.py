"""The cache of kernels and tuned shapes, on the simulated GPU."""

import itertools
import os
import re
import time
from concurrent.futures import ThreadPoolExecutor
from pathlib import Path

import pytest

from support import REP3, run_program

LIMIT, BLOCK = 256 << 20, 4096


class Machine:
    def __init__(self, folder, environment):
        self.folder, self.environment = folder, environment
        self.cache = Path(environment["QBATON_CACHE_DIR"])
        self.dem = folder / "model.dem"
        self.dem.write_text(REP3)

    def run(self, command, *flags, **variables):
        environment = {k: v for k, v in (self.environment | variables).items() if v is not None}
        return run_program(command, "--dem", self.dem, *flags, stdin=b"10\n01\n", env=environment)

    def compilations(self, *flags, **variables):
        """Decodes, and tells how many kernels that compiled."""
        before = len(list(self.folder.glob("kernel-*")))
        result = self.run("predict", "--backend=cuda", *flags, **variables)
        assert (result.returncode, result.stdout) == (0, b"1\n0\n"), result.stderr
        assert b"qbaton" not in result.stderr
        return len(list(self.folder.glob("kernel-*"))) - before

    def leave_room_for(self, entries, kind="kernel"):
        """Takes up the rest of the limit with a sparse file, which stays the most recently used.
        Each of the simulator's entries takes one block."""
        self.cache.mkdir(exist_ok=True)
        filler = self.cache / f"{kind}-{'0' * 32}"
        filler.touch()
        os.truncate(filler, LIMIT - entries * BLOCK)
        os.utime(filler, (time.time() + 3600,) * 2)

    def entries(self, kind="kernel"):
        return set(self.cache.glob(f"{kind}-*")) - {self.cache / f"{kind}-{'0' * 32}"}

    def let_a_day_pass(self):
        for entry in self.entries():
            os.utime(entry, (entry.stat().st_mtime - 86400,) * 2)


@pytest.fixture
def machine(tmp_path, simulator_environment):
    return Machine(tmp_path, simulator_environment)


def test_a_kernel_is_compiled_once_for_all_that_it_depends_on(machine):
    assert machine.compilations() == 1
    assert machine.compilations() == 0
    assert machine.compilations("--seed=3", "--num_sets=7") == 0
    assert machine.compilations("--precision=float32") == 1
    assert machine.compilations(SIMULATOR_DRIVER_VERSION="13010") == 1
    assert machine.compilations("--device=1", SIMULATOR_DEVICES="2") == 1
    assert machine.compilations(QBATON_CUDA_ARCH="80") == 1
    assert machine.cache.stat().st_mode & 0o077 == 0


def test_models_with_the_same_edges_in_other_errors_get_their_own_orders(machine):
    pairs = list(itertools.combinations(range(12), 2))[::2][:32]
    for between in " ", "\nerror(0.03) ":
        lines = [f"error(0.03) D{a} D{b} L0{between}D{12 + k}" for k, (a, b) in enumerate(pairs)]
        machine.dem.write_text("\n".join(lines))
        assert machine.run("info", "--backend=cuda").returncode == 0
    assert len(list(machine.cache.glob("order-*"))) == 2


def flip_a_bit(content):
    return content[:-3] + bytes([content[-3] ^ 1]) + content[-2:]


@pytest.mark.parametrize(
    "damage", [flip_a_bit, lambda c: c[:-1], lambda c: b"", lambda c: c + b"x", lambda c: c[:16]]
)
def test_damaged_entries_are_made_again(machine, damage):
    machine.compilations()
    entries = list(machine.cache.iterdir())
    assert {entry.name.split("-")[0] for entry in entries} == {"kernel", "order"}
    for entry in entries:
        entry.write_bytes(damage(entry.read_bytes()))
    assert machine.compilations() == 1
    assert machine.compilations() == 0


def test_a_sound_entry_that_the_driver_refuses_is_made_again(machine):
    machine.compilations()
    # The simulator's machine code is this file's path.
    next(machine.folder.glob("kernel-*/kernel.so")).unlink()
    assert machine.compilations() == 1


def test_concurrent_writers(machine):
    with ThreadPoolExecutor(6) as pool:
        list(pool.map(lambda _: machine.compilations(), range(6)))
    assert len(list(machine.cache.iterdir())) == 2
    assert machine.compilations() == 0


def test_the_least_recently_used_kernel_makes_room(machine):
    machine.leave_room_for(2)
    for precision, compiled in ("fixed", 1), ("float32", 1), ("fixed", 0), ("float64", 1):
        assert machine.compilations(f"--precision={precision}") == compiled
        machine.let_a_day_pass()
    assert len(machine.entries()) == 2
    assert machine.compilations("--precision=fixed") == 0
    assert machine.compilations("--precision=float64") == 0
    assert machine.compilations("--precision=float32") == 1


def test_each_kind_of_entry_has_its_own_limit(machine):
    machine.leave_room_for(0, "order")
    machine.compilations()
    assert (len(machine.entries("order")), len(machine.entries("kernel"))) == (0, 1)


def test_only_the_caches_own_entries_are_evicted(machine):
    machine.compilations()
    (entry,) = machine.entries()
    outside = machine.folder / "outside"
    outside.write_bytes(entry.read_bytes())
    for name in "notes.txt", "kernel-notes", f"kernel-{'1' * 32}", f"{entry.name}.Ab3xYz":
        (machine.cache / name).write_bytes(entry.read_bytes())
    (machine.cache / f"kernel-{'2' * 32}").mkdir()
    os.mkfifo(machine.cache / f"kernel-{'3' * 32}")
    entry.unlink()
    entry.symlink_to(outside)
    machine.leave_room_for(0)
    before = set(machine.cache.glob("[!o]*"))
    assert machine.compilations("--precision=float32") == 1
    assert set(machine.cache.glob("[!o]*")) == before
    assert outside.exists()


def test_an_entry_too_large_to_keep_evicts_no_other(machine):
    machine.leave_room_for(-1)
    machine.compilations()
    assert machine.compilations() == 0


def test_processes_that_evict_at_once(machine):
    machine.leave_room_for(3)

    def decode(device):
        machine.compilations(f"--device={device % 8}", SIMULATOR_DEVICES="8")

    with ThreadPoolExecutor(8) as pool:
        list(pool.map(decode, range(24)))
    # An entry that one process evicts while another uses it leaves its room empty.
    assert 1 <= len(machine.entries()) <= 3


def test_a_kernel_that_fails_its_test_is_not_kept(machine):
    assert machine.run("predict", "--backend=cuda", SIMULATOR_WRONG_ANSWERS="1").returncode == 1
    assert not list(machine.cache.glob("kernel-*"))


def test_where_the_cache_lives(machine):
    home, other = machine.folder / "home", machine.folder / "other"
    unset = {"QBATON_CACHE_DIR": None, "HOME": str(home)}
    machine.compilations(**unset, XDG_CACHE_HOME=None)
    machine.compilations(**unset, XDG_CACHE_HOME=str(other))
    assert list(home.glob(".cache/qbaton/kernel-*"))
    assert list(other.glob("qbaton/kernel-*"))


# Not even root can write to /proc.
@pytest.mark.parametrize("home", ["/proc", "/dev/null", None])
def test_a_home_that_cannot_be_written(machine, home):
    variables = {"QBATON_CACHE_DIR": None, "XDG_CACHE_HOME": None, "HOME": home}
    assert machine.compilations(**variables) == 1


def test_tuning_is_kept_and_changes_no_answer(machine):
    machine.dem.write_text(REP3 + "detector D2")
    flags = ["--algorithm=bp", "--max_iter=3"]
    result = machine.run("tune", *flags, SIMULATOR_LARGEST_BLOCK="64")
    lines = result.stdout.decode().splitlines()
    assert result.returncode == 0, result.stderr
    assert len(lines) > 4
    kept = re.fullmatch("kept for backend cuda on Simulated GPU 0: (.*)", lines[-1])[1]
    rates = {line.split()[-1]: float(line.split()[0]) for line in lines if "shots/s" in line}
    assert rates[kept] > max(rates.values()) / 1.03
    assert next(machine.cache.glob("tuning-*")).read_bytes()[16:].decode() == kept

    def decode(*more):
        command = [*flags, "--dem", machine.dem, *more]
        return run_program("info", *command, env=machine.environment).stdout.decode()

    assert f"kernel shape: {kept} (tuned)" in decode()
    assert "(tuned)" not in decode("--precision=float32")


def test_tuning_follows_the_watchdog_and_is_only_a_hint(machine):
    flags = ["--algorithm=bp", "--max_iter=10000000", "--precision=float32"]
    watched = {"SIMULATOR_WATCHDOG": "1", "SIMULATOR_LARGEST_BLOCK": "64"}
    assert b": tiled=1" in machine.run("tune", *flags, **watched).stdout.splitlines()[-1]
    assert b"(tuned)" in machine.run("info", *flags, **watched).stdout
    result = machine.run("info", *flags, **watched | {"SIMULATOR_LARGEST_BLOCK": "16"})
    assert b"cannot run groups of 32 threads" in result.stdout


def test_a_cluster_that_cannot_run_gives_way_to_the_tiled_kernel(machine):
    machine.dem.write_text(REP3 + "repeat 60000 {\nerror(0.1) D2\nshift_detectors 1\n}")
    assert b"blocks=5" in machine.run("info", "--algorithm=bp").stdout
    assert b"tiled=1" in machine.run("info", "--algorithm=bp", SIMULATOR_LARGEST_BLOCK="256").stdout


def test_groups_that_proved_too_large_are_not_compiled_again(machine):
    machine.dem.write_text(REP3 + "repeat 70000 {\nerror(0.1) D2\nshift_detectors 1\n}")
    counts = []
    for _ in range(2):
        result = machine.run("info", "--algorithm=bp", SIMULATOR_LARGEST_BLOCK="512")
        assert b"threads=256" in result.stdout
        counts.append(len(list(machine.folder.glob("kernel-*"))))
    assert counts == [2, 2]


def test_tuning_says_why_it_cannot(machine):
    result = machine.run("tune", "--backend=cpu")
    assert result.returncode == 1
    assert b"only a GPU has kernel shapes to tune" in result.stderr
    result = machine.run("tune", QBATON_CACHE_DIR="/proc/cache")
    assert (result.returncode, result.stdout) == (1, b"")
    assert b"set QBATON_CACHE_DIR to another folder" in result.stderr
