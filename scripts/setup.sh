# shellcheck shell=bash
# Sourced by the other scripts: goes to the project's root, and installs what they ask for, if it is missing.

cd "$(dirname "${BASH_SOURCE[0]}")/.." || exit
tools=${XDG_CACHE_HOME:-$HOME/.cache}/rowlift/tools
PATH=$PATH:/usr/sbin:${CARGO_HOME:-$HOME/.cargo}/bin:$tools/bin
missing=()

say() { echo "==> $*" >&2; }
fail() { say "$@" && exit 1; }
has() { command -v "$1" >/dev/null; }

# want COMMAND PACKAGE...: notes the Debian packages for install_missing, unless the command is there.
want() { has "$1" || missing+=("${@:2}"); }

want_postgres() {
    has initdb || compgen -G '/usr/lib/postgresql/*/bin/initdb' >/dev/null || missing+=(postgresql)
}

install_missing() {
    ((${#missing[@]})) || return 0
    has apt-get || fail "Install your system's equivalent of these Debian packages, then run this again: ${missing[*]}"
    local as_root=(env DEBIAN_FRONTEND=noninteractive)
    if ((EUID != 0)); then
        has sudo || fail "Packages are missing, and there is no sudo. As root, run: apt-get install ${missing[*]}"
        as_root=(sudo "${as_root[@]}")
    fi
    say "Installing with apt-get: ${missing[*]}"
    "${as_root[@]}" apt-get update -qq
    "${as_root[@]}" apt-get install -qq -y --no-install-recommends "${missing[@]}" >/dev/null
    missing=()
}

# is_recent_rust VERSION
is_recent_rust() {
    [[ $1 == [0-9]* ]] && printf '%s\n' "$(sed -n 's/^rust-version = "\(.*\)"/\1/p' Cargo.toml)" "$1" | sort -CV
}

install_rust() {
    want cc build-essential
    install_missing
    is_recent_rust "$(rustc --version 2>/dev/null | cut -d ' ' -f 2)" && has cargo && return
    if has rustup; then
        say "Installing the stable Rust toolchain with rustup"
        rustup toolchain install stable
        export RUSTUP_TOOLCHAIN=stable
    elif is_recent_rust "$(apt-cache policy rustc-web 2>/dev/null | sed -n 's/ *Candidate: //p')"; then
        missing+=(rustc-web cargo-web rustfmt-web rust-web-clippy ca-certificates)
        install_missing
    else
        want curl curl ca-certificates
        install_missing
        say "Installing Rust for this user with rustup, from https://rustup.rs"
        curl --proto '=https' -sSf https://sh.rustup.rs | sh -s -- -y --no-modify-path
        PATH=${CARGO_HOME:-$HOME/.cargo}/bin:$PATH
    fi
}

# Debian has no small S3 server, and conda-forge has SeaweedFS. Fails if there is no way to get it.
install_s3_server() {
    has weed && return
    has micromamba || return
    say "Installing SeaweedFS from conda-forge into $tools"
    micromamba create -q -y -p "$tools" -c conda-forge seaweedfs >/dev/null
}
