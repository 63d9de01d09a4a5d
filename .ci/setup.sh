# What ./run and .ci/run install, and how. Source this from bash.

# library_packages COLUMN: a column of the table of libraries, without its dashes.
library_packages() {
    awk -v column="$1" '/^[A-Z]/ && $column != "-" && !seen[$column]++ { print $column }' \
        "${BASH_SOURCE[0]%/*}/../core/packaging/dependencies.txt"
}

mapfile -t product_packages < <(library_packages 4)
product_packages+=(gcc libc6-dev binutils cmake ninja-build)
test_packages=(g++ libopenblas-openmp-dev liblapacke-dev libcmocka-dev python3-venv python3-dev pkg-config git patchelf file dpkg-dev)

# Shows a command's output only if it fails.
quietly() {
    local output
    output=$("$@" 2>&1) || {
        printf '%s\nrun: failed: %s\n' "$output" "$*" >&2
        return 1
    }
}

# Once these are there, CMake names the libraries that it cannot find.
check_build_tools() {
    local tool missing=()
    for tool in "${CC:-cc}" cmake ninja; do
        command -v "${tool%% *}" >/dev/null || missing+=("$tool")
    done
    [ ${#missing[@]} -gt 0 ] || return 0
    echo "run: cannot find ${missing[*]}. This gives the tools and the libraries (see docs/installing.md):"
    echo "  conda install -c conda-forge c-compiler cmake ninja" \
        "$(library_packages 5 | paste -s -d ' ')"
    return 1
} >&2

# Packages are left to the user where there is no apt, or where the compiler is conda's and cannot use them.
install_packages() {
    command -v apt-get >/dev/null && command -v dpkg-query >/dev/null || return 0
    [[ -z ${CONDA_PREFIX:-} || $(command -v "${CC:-cc}") != "$CONDA_PREFIX"/* ]] || return 0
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

# unpack_foreign_packages ARCHITECTURE FOLDER PACKAGE...: a system root, made beside apt's own state, since not
# every library can be installed for two architectures at once.
unpack_foreign_packages() {
    local root=$2 state=$2/apt package link
    [ "$(cat "$root/packages" 2>/dev/null)" != "$*" ] || return 0
    mkdir -p "$state"/{lists,archives}/partial
    local apt=(apt-get -o "APT::Architecture=$1" -o "APT::Architectures=$1" -o Dir::State::status=/dev/null
               -o "Dir::State=$state" -o "Dir::Cache=$state")
    quietly "${apt[@]}" update
    quietly "${apt[@]}" install -y --download-only --no-install-recommends libc6-dev "${@:3}"
    for package in "$state"/archives/*.deb; do
        dpkg-deb --extract "$package" "$root"
    done
    find "$root" -type l -lname '/*' | while read -r link; do
        ln -sfn "$root$(readlink "$link")" "$link"
    done
    rm -r "$state"
    echo "$*" >"$root/packages"
}

# install_python_packages FOLDER REQUIREMENTS: a virtual environment, updated when the list changes.
install_python_packages() {
    cmp -s "$2" "$1/requirements.txt" && return 0
    echo "run: installing the packages of $2" >&2
    quietly /usr/bin/python3 -m venv "$1"
    quietly "$1/bin/pip" install -r "$2"
    cp "$2" "$1/requirements.txt"
}
