# What build.sh and install.sh know about the library. They set $root, then source this.
name=timewheel
manifest=$root/Cargo.toml
version=$(sed -n '/^version = /{s/.*"\(.*\)".*/\1/p;q}' "$manifest")
shared=lib$name.so.$version
soname=lib$name.so.${version%%.*}
headers=$(cd "$root/include" && echo "$name.h" "$name.hpp" "$name"/*.hpp)

fail() {
    echo "lib$name: $*" >&2
    exit 1
}
