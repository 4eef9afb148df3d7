# Shared by the scripts, which source it. It moves to the top of the source tree.
# shellcheck shell=bash disable=SC2034

set -euo pipefail
cd "$(dirname "${BASH_SOURCE[0]}")/.."

libraries=(libliquid-dev libzmq3-dev libiniparser-dev libjansson-dev libfftw3-dev libmicrohttpd-dev
    libarchive-dev check)
build_tools=(build-essential cmake ninja-build pkg-config "${libraries[@]}")
test_tools=(python3-pytest python3-numpy python3-scipy python3-zmq gnuradio python3-matplotlib ffmpeg tshark)
arm_tools=(gcc-aarch64-linux-gnu libc6-dev-arm64-cross qemu-user)

as_root() {
    if ((EUID == 0)); then "$@"; else sudo "$@"; fi
}

# Installs those of some Debian packages that are missing.
need() {
    if ! command -v apt-get >/dev/null; then
        echo "This is not Debian or Ubuntu; assuming that you have installed: $*" >&2
        return
    fi
    local package missing=()
    for package in "$@"; do
        [[ $(dpkg-query -W -f '${db:Status-Status}' "$package" 2>/dev/null) == installed* ]] || missing+=("$package")
    done
    ((${#missing[@]})) || return 0
    echo "Installing ${missing[*]}" >&2
    as_root apt-get update -qq || true # One dead repository need not stop the others.
    as_root env DEBIAN_FRONTEND=noninteractive apt-get install -y -qq --no-install-recommends \
        -o DPkg::Lock::Timeout=300 "${missing[@]}" >&2
}

need_build_tools() {
    need "${build_tools[@]}"
}

need_test_tools() {
    need "${test_tools[@]}"
}

# need_python_packages FOLDER [PIP ARGUMENT]... The environment in that folder also sees Debian's packages.
need_python_packages() {
    need python3-venv
    [[ -x $1/bin/pip ]] || /usr/bin/python3 -m venv --system-site-packages "$1"
    "$1/bin/pip" install --quiet --disable-pip-version-check "${@:2}"
}

# configure FOLDER [CMAKE OPTION]...
configure() {
    local folder=$1 generator=()
    shift
    [[ -f $folder/CMakeCache.txt ]] || generator=(-G Ninja)
    cmake -S . -B "$folder" "${generator[@]}" --log-level=WARNING "$@"
}

# compile FOLDER [TARGET]...
compile() {
    local folder=$1
    shift
    cmake --build "$folder" --parallel "${CMAKE_BUILD_PARALLEL_LEVEL:-$(nproc)}" --target "${@:-all}"
}

has_gpu_back_end() {
    [[ -s $1/generated/gpu-summary.txt ]]
}

# Builds in a configured folder all that is installed, and says what back ends it has.
compile_product() {
    compile "$1" qcrx qcrx_{,receiver_}{shared,static} qcrx_manual qcrx_python
    if has_gpu_back_end "$1"; then
        echo "Built $1/qcrx, with the GPU and CPU back ends."
        echo "The GPU code is for $(<"$1/generated/gpu-summary.txt")."
    else
        echo "Built $1/qcrx, with the CPU back end only. The GPU one needs CUDA Toolkit 12 or later."
    fi
}

# run_ctest FOLDER [CTEST OPTION]...
run_ctest() {
    local folder=$1
    shift
    ctest --test-dir "$folder" --parallel "$(nproc)" --output-on-failure --no-tests=error "$@"
}

# Debian's own Python is the one that has GNU Radio.
run_pytest() {
    /usr/bin/python3 -m pytest "$@"
}
