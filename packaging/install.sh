#!/bin/sh
# Usage: install.sh install OUT | install.sh uninstall. OUT is what build.sh made.
# Reads PREFIX, LIBDIR and DESTDIR. Needs no Rust and leaves the checkout alone, so it suits sudo.
set -eu
umask 022
root=$(cd "$(dirname "$0")/.." && pwd)
. "$root/packaging/library.sh"

for folder in "$PREFIX" "$LIBDIR"; do
    case $folder in
    /*) ;;
    *) fail "PREFIX and LIBDIR must be absolute paths, and '$folder' is not" ;;
    esac
done
include=${DESTDIR:-}$PREFIX/include
lib=${DESTDIR:-}$LIBDIR
cmake=$lib/cmake/$name

for_sed() { printf '%s\n' "$1" | sed 's/[\\&|]/\\&/g'; }
for_pkg_config() { for_sed "$(printf '%s\n' "$1" | sed 's/ /\\ /g')"; }

# Fills in the template of the file $2, into the folder $1.
render() {
    case $LIBDIR in
    "$PREFIX"/*) libdir='${prefix}'${LIBDIR#"$PREFIX"} ;;
    *) libdir=$LIBDIR ;;
    esac
    sed -e "s|@PREFIX@|$(for_pkg_config "$PREFIX")|" \
        -e "s|@LIBDIR@|$(for_pkg_config "$libdir")|" \
        -e "s|@INCLUDE_FROM_HERE@|$(for_sed "$(realpath --relative-to="$1" "$include")")|" \
        -e "s|@VERSION@|$version|; s|@MAJOR@|${version%%.*}|" \
        -e "s|@SHARED@|$shared|; s|@SONAME@|$soname|; s|@NATIVE@|$native|" \
        "$root/packaging/$2.in" >"$1/$2"
}

case $1 in
install)
    native=$(cat "$2/$name.libs")
    mkdir -p "$include/$name" "$lib/pkgconfig" "$cmake"
    for header in $headers; do
        install -m 644 "$root/include/$header" "$include/$header"
    done
    install -m 755 "$2/$shared" "$lib"
    install -m 644 "$2/lib$name.a" "$lib"
    ln -sf "$shared" "$lib/$soname"
    ln -sf "$soname" "$lib/lib$name.so"
    render "$lib/pkgconfig" "$name.pc"
    render "$cmake" "$name-config.cmake"
    render "$cmake" "$name-config-version.cmake"
    echo "Installed lib$name $version in $lib"
    ;;
uninstall)
    for header in $headers; do
        rm -f "$include/$header"
    done
    rm -f "$lib/$shared" "$lib/$soname" "$lib/lib$name.so" "$lib/lib$name.a" \
        "$lib/pkgconfig/$name.pc" "$cmake/$name-config.cmake" "$cmake/$name-config-version.cmake"
    for folder in "$include/$name" "$cmake"; do
        [ ! -d "$folder" ] || rmdir --ignore-fail-on-non-empty "$folder"
    done
    ;;
*) fail "expected install or uninstall, not '$1'" ;;
esac
