# Sourced by the other scripts: installs what is missing, and qbaton itself into .venv.
set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

# need 'test command' debian-package...
need() {
    bash -c "$1" >/dev/null 2>&1 && return
    shift
    if ! command -v apt-get >/dev/null; then
        echo "Please install your system's equivalent of the Debian packages: $*" >&2
        exit 1
    fi
    echo "Installing $* with apt-get" >&2
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    [ "$(id -u)" = 0 ] || as_root=(sudo "${as_root[@]}")
    "${as_root[@]}" apt-get -qq update
    "${as_root[@]}" apt-get -qq install -y --no-install-recommends "$@" >/dev/null
}

# need_header header debian-package
need_header() {
    need "test -e '${CONDA_PREFIX:-/usr}/include/$1' || cc -E -include $1 - </dev/null" "$2"
}

# Every build of the library needs a compiler, and the headers of xxHash and DLPack. CMake copies
# those headers into the build's folder, where a cross compiler finds them apart from the host's libc.
need_build_tools() {
    need 'command -v cc && command -v make' gcc libc6-dev make
    need_header xxhash.h libxxhash-dev
    need_header dlpack/dlpack.h libdlpack-dev
}

# PoCL runs OpenCL kernels on the processor.
need_opencl_device() {
    need 'ls /etc/OpenCL/vendors/pocl*' pocl-opencl-icd ocl-icd-libopencl1
}

# install_qbaton pip-argument...
install_qbaton() {
    need_build_tools
    need 'python3 -c "import ensurepip, os, sysconfig as s; os.stat(s.get_path(\"include\") + \"/Python.h\")"' \
        python3 python3-venv python3-dev
    [ -x .venv/bin/pip ] || python3 -m venv .venv
    export PATH="$PWD/.venv/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
    echo "Installing qbaton into .venv" >&2
    pip install --quiet "$@"
}

# build_with_tests folder target cmake-setting...
build_with_tests() {
    cmake -S . -B "$1" -DQBATON_TESTS=ON --log-level=WARNING "${@:3}"
    cmake --build "$1" --parallel 4 --target "$2" >/dev/null
}

# build_sanitized target
build_sanitized() {
    build_with_tests build/sanitized "$1" -DQBATON_WERROR=ON -DCMAKE_BUILD_TYPE=None \
        -DCMAKE_C_FLAGS=-Og -DQBATON_SANITIZE=address,undefined
}

# Exports QBATON_INSTALLED, so that the scripts which the caller runs share this installation.
install_for_tests() {
    export PATH="$PWD/.venv/bin:$PATH" PIP_DISABLE_PIP_VERSION_CHECK=1
    [ -z "${QBATON_INSTALLED:-}" ] || return 0
    need 'test -e /usr/include/CL/cl_ext.h' opencl-c-headers
    need 'pkg-config --exists cmocka' pkg-config libcmocka-dev
    install_qbaton '.[cuda]' --requirement tests/requirements.txt
    # Other decoders to compare with. Not every platform has their wheels, so the tests of a missing
    # one are skipped, unless QBATON_REQUIRE_PEERS is set.
    for peer in ldpc pymatching qldpc quits relay-bp tesseract-decoder; do
        pip install --quiet --only-binary "$peer" "$peer" && continue
        if [ -n "${QBATON_REQUIRE_PEERS:-}" ]; then
            echo "Could not install $peer, which the tests compare with." >&2
            exit 1
        fi
        echo "Could not install $peer. Going on without its tests." >&2
    done
    export QBATON_INSTALLED=1
}
