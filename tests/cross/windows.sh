#!/bin/sh
# Builds for Windows with MinGW, and runs the programs of c_tests/ under Wine.
# quick: the timer library and a few programs. full: every portable program, the queue and the command.
set -eu
target=x86_64-pc-windows-gnu
. "$(dirname "$0")/standard_library.sh"

cc=x86_64-w64-mingw32-gcc-posix
cxx=x86_64-w64-mingw32-g++-posix
need $cxx "Debian's g++-mingw-w64-x86-64-posix"
need wine "Debian's wine and wine64"
[ "$extent" = quick ] || need redis-server "Debian's redis-server"

# These are about fork, signals, epoll, /proc, resource limits, or replacing a function of Linux's C library.
posix_only='patterns_memory_cap patterns_suspend queue_hard_times queue_own_sqlite queue_wall_clock
    scheduler_dlclose scheduler_epoll scheduler_fork scheduler_resources scheduler_wall_clock'
# A million messages, which is too slow in an unoptimised build.
too_slow=queue_churn

built=$out/$target/debug
run=$out/run
rm -rf "$run"
mkdir "$run"

export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_LINKER=$cc CC_x86_64_pc_windows_gnu=$cc
export WINEPREFIX="$out/wine" WINEDEBUG=-all WINEPATH="$built" LC_ALL=C.UTF-8
# No Mono, Gecko or menu entries, and no debugger to wait for after a crash.
export WINEDLLOVERRIDES='mscoree,mshtml,winemenubuilder.exe,winedbg.exe='
unset DISPLAY WAYLAND_DISPLAY
redis=
trap '[ -z "$redis" ] || kill $redis; wineserver -k || true' EXIT
mkdir -p "$WINEPREFIX"
(wineserver -p60 && wine cmd /c exit) >"$out/wine.log" 2>&1 &
wine_start=$!

if [ -n "$build_std" ]; then
    mkdir -p "$out/startup"
    for part in rsbegin rsend; do
        [ -f "$out/startup/$part.o" ] ||
            rustc --target $target --emit=obj -o "$out/startup/$part.o" "$library/rtstartup/$part.rs"
    done
    export CARGO_TARGET_X86_64_PC_WINDOWS_GNU_RUSTFLAGS="-Lnative=$out/startup"
fi

# compile SOURCE PROGRAM ARGUMENT...
compile() {
    source=$1 program=$run/$2.exe
    shift 2
    case $source in
    *.c) compiler="$cc -std=c11" ;;
    *coroutines.cpp) compiler="$cxx -std=c++20" ;;
    *no_exceptions.cpp) compiler="$cxx -std=c++17 -fno-exceptions -fno-rtti" ;;
    *) compiler="$cxx -std=c++17" ;;
    esac
    $compiler -Wall -Wextra -Werror -Iinclude -pthread -static "$source" -o "$program" "$@"
}

# passes PROGRAM ARGUMENT...
passes() {
    program=$1
    shift
    (cd "$run" && timeout 120 wine "$program.exe" "$@" >"$program.log" 2>&1) ||
        { cat "$run/$program.log" && echo "FAILED under Wine: $program $*" && exit 1; }
    echo "passed under Wine: $program $*"
}

# check SOURCE: against the timer library's DLL
check() {
    name=$(basename "${1%.*}")
    compile "$1" "$name" "$built/libtimewheel.dll.a"
    passes "$name"
}

# `full` builds each library with and without its C API under one name, and Cargo would take either as fresh.
if [ -f "$out/ran-full" ]; then
    cargo clean --quiet --manifest-path queue/Cargo.toml --target $target -p libtimewheel -p libtimewheel-queue
    rm "$out/ran-full"
fi
cross_cargo rustc --lib $timer_features -- "$c_api" -D warnings
$cc -shared tests/cross/process_prng.c -o "$run/bcryptprimitives.dll"
wait $wine_start || { cat "$out/wine.log" && echo "Wine did not start: is Debian's wine64 there?" && exit 1; }

compile c_tests/windows_handle.c static -DTIMEWHEEL_STATIC "$built/libtimewheel.a" -lntdll -luserenv -lws2_32
passes static
if [ "$extent" = quick ]; then
    for source in windows_handle.c wheel_timing.c scheduler_pool.c; do check c_tests/$source; done
    exit
fi

for source in c_tests/*.c c_tests/*.cpp; do
    name=$(basename "${source%.*}")
    case " $(echo $posix_only $too_slow) queue_calls cpp_queue " in
    *" $name "*) ;;
    *) check "$source" ;;
    esac
done

touch "$out/ran-full"
cross_cargo rustc --bin timewheel $queue_features -- -D warnings
cross_cargo rustc --lib $queue_features -- "$c_api" -D warnings
. tests/cross/windows_queue.sh
