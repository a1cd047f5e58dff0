"""Ctrl-C reaches Python in the middle of every long call into the library."""

import signal
import subprocess
import sys

import numpy as np
import pytest

import qbaton
from qbaton import _native
from qbaton.circuits import memory_circuit
from support import REP3, interrupted_after, sample

CHAIN = "repeat 2000000 {\nerror(0.1) D0 D1 L0\nshift_detectors 1\n}"


def interrupted_at_second_signal():
    """Signals arrive all the time, but Python runs its handler only once for those that arrive
    during one stretch of C. So the handler sees the same frame and instruction twice only if the
    library lets it run in the middle of a call."""
    places = set()

    def handle(_, frame):
        if (frame, frame.f_lasti) in places:
            signal.setitimer(signal.ITIMER_REAL, 0)
            raise KeyboardInterrupt
        places.add((frame, frame.f_lasti))

    return interrupted_after(0.03, handle, again_every=0.03)


@pytest.mark.parametrize(
    "make_text", [lambda: CHAIN, lambda: "error(0.1) D0 L0\n" * 4_000_000], ids=["loop", "lines"]
)
def test_reading_a_model(make_text):
    text = make_text()
    with interrupted_at_second_signal():
        _native.model_from_dem(text)


def test_making_a_decoder():
    model = _native.model_from_dem(CHAIN)[0]
    with interrupted_at_second_signal():
        _native.create_decoder(model, ())


def test_sampling():
    decoder = qbaton.from_dem("repeat 9999 {\nerror(0.4) D0\nshift_detectors 1\n}", backend="cpu")
    with interrupted_at_second_signal():
        decoder.sample(100_000, seed=1, bit_packed=True)


def test_one_shot_of_lsd():
    dem = memory_circuit("bb72", 0.02, rounds=200).detector_error_model()
    decoder = qbaton.from_dem(dem, "bposd", "cpu", max_iter=1, osd_method="lsd_cs", osd_order=1000)
    shot = sample(dem, 1)[0]
    with interrupted_at_second_signal():
        decoder.decode_batch(shot)


def test_one_shot_of_osd():
    dem = memory_circuit("bb72", 0.005, rounds=600).detector_error_model()
    decoder = qbaton.from_dem(dem, "bposd", "cpu", max_iter=1, osd_method="osd_cs")
    shot = sample(dem, 1)[0]
    with interrupted_at_second_signal():
        decoder.decode_batch(shot)
    assert not decoder.decode_batch(np.zeros_like(shot)).any()


def test_a_compiler_that_takes_long(simulator_environment, tmp_path):
    """The compiler waits for a file that the child writes only after the call has ended."""
    (tmp_path / "bin").mkdir()
    (tmp_path / "bin" / "cc").write_text(
        "#!/bin/sh\nkill -USR1 $CALLER\n"
        f"for k in $(seq 100); do test -e {tmp_path}/ended && break\n"
        f"sleep 0.1; done\ntouch {tmp_path}/compiled\nexit 1"
    )
    (tmp_path / "bin" / "cc").chmod(0o755)
    script = f"""if True:
        import os, pathlib, signal, qbaton
        signal.signal(signal.SIGUSR1, signal.default_int_handler)
        os.environ["CALLER"] = str(os.getpid())
        try:
            qbaton.from_dem({REP3!r})
        except KeyboardInterrupt:
            print(pathlib.Path("compiled").exists())
            pathlib.Path("ended").touch()
    """
    path = f"{tmp_path / 'bin'}:{simulator_environment['PATH']}"
    result = subprocess.run(
        [sys.executable, "-c", script],
        env=simulator_environment | {"PATH": path},
        cwd=tmp_path,
        capture_output=True,
        text=True,
        check=False,
    )
    assert (result.returncode, result.stdout) == (0, "False\n"), result.stderr
    assert (tmp_path / "compiled").exists()
