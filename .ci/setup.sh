# What ./run and .ci/run install, and how. Source this from bash.

product_packages=(gcc libc6-dev binutils cmake ninja-build gfortran libopenblas-openmp-dev
    liblbfgsb-dev libgsl-dev libyaml-dev libcsv-dev libjansson-dev libunistring-dev zlib1g-dev)
test_packages=(g++ liblapacke-dev libcmocka-dev python3-venv python3-dev pkg-config git patchelf file dpkg-dev)

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\nrun: failed: %s\n' "$output" "$*" >&2
        return 1
    }
}

# Without dpkg, CMake says which library it cannot find.
install_packages() {
    command -v dpkg-query >/dev/null || return 0
    local installed missing=() as_root=()
    installed=$'\n'$(dpkg-query -W -f '${Package} ${db:Status-Status}\n' "$@" 2>/dev/null || true)
    for package; do
        [[ $installed == *$'\n'"$package installed"* ]] || missing+=("$package")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "run: installing ${missing[*]}" >&2
    [ "$(id -u)" = 0 ] || as_root=(sudo)
    quietly "${as_root[@]}" apt-get update
    quietly "${as_root[@]}" env DEBIAN_FRONTEND=noninteractive \
        apt-get install -y --no-install-recommends "${missing[@]}"
}

# install_python_packages FOLDER REQUIREMENTS: a virtual environment, updated when the list changes.
install_python_packages() {
    cmp -s "$2" "$1/requirements.txt" && return 0
    echo "run: installing the packages of $2" >&2
    quietly /usr/bin/python3 -m venv "$1"
    quietly "$1/bin/pip" install -r "$2"
    cp "$2" "$1/requirements.txt"
}
