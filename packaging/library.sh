# What build.sh and install.sh know about the libraries. They set $root, then source this.
libraries="timewheel timewheel_queue"
version=$(sed -n '/^version = /{s/.*"\(.*\)".*/\1/p;q}' "$root/Cargo.toml")

fail() {
    echo "libtimewheel: $*" >&2
    exit 1
}

# Sets the variables that describe the library $1.
describe() {
    name=$1
    shared=lib$name.so.$version
    soname=lib$name.so.${version%%.*}
    case $name in
    timewheel) crate=. ;;
    timewheel_queue) crate=queue ;;
    *) fail "expected one of $libraries, not '$name'" ;;
    esac
    manifest=$root/$crate/Cargo.toml
}
