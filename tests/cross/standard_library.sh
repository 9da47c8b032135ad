# Sourced by windows.sh and macos.sh, which set `target`. Reads their argument, and defines `cross_cargo`.

case ${1-} in
quick | full) extent=$1 ;;
*) echo "usage: $0 quick|full" >&2 && exit 2 ;;
esac
cd "$(dirname "$0")/../.."
out=$PWD/target/cross/$target
mkdir -p "$out"

# need PROGRAM PACKAGE
need() {
    command -v "$1" >/dev/null || { echo "$0 needs $1, from $2" >&2 && exit 1; }
}

version=$(rustc --version | cut -d' ' -f2)
sources=$PWD/target/cross/rust-src-$version
library=$sources/lib/rustlib/src/rust/library
build_std=
# Where rustup cannot add the target, its standard library is built from source.
if [ -d "$library" ] || ! RUSTUP_MAX_RETRIES=0 timeout 60 rustup target add "$target" 2>"$out/rustup.log"; then
    if [ ! -d "$library" ]; then
        need micromamba "conda-forge, since rustup cannot add $target (see $out/rustup.log)"
        micromamba create -y -q -p "$sources" --override-channels -c conda-forge --no-deps "rust-src=$version"
    fi
    # With a root each, the two crates would build it again in turn.
    build_std="-Zbuild-std=std,panic_unwind -Zroot-dir=$PWD/queue"
    export RUSTC_BOOTSTRAP=1 __CARGO_TESTS_ONLY_SRC_ROOT="$library"
fi

export CARGO_TARGET_DIR="$out" CARGO_INCREMENTAL=0 CARGO_PROFILE_DEV_DEBUG=false

# cross_cargo COMMAND ARGUMENT...
cross_cargo() {
    verb=$1
    shift
    cargo "$verb" --quiet --locked --target "$target" $build_std "$@"
}

# The C API without its Cargo feature, which would also build cbindgen. The committed headers are used.
c_api='--cfg=feature="c-api"'
timer_features='--no-default-features --features abi'
queue_features='--manifest-path queue/Cargo.toml --no-default-features --features libtimewheel/abi,command'
