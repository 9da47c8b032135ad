#!/usr/bin/env bash
# For Windows and macOS: gathers what cargo built into target/tested, and runs C and C++ tests against that.
set -euo pipefail
cd "$(dirname "$0")/.."

tested=$PWD/target/tested
mkdir -p "$tested/bin" "$tested/lib" target/programs
cp -R include README.md LICENSE-APACHE LICENSE-MIT "$tested"

if [ "$(uname)" = Darwin ]; then
    cp target/release/libtimewheel.dylib target/queue/release/libtimewheel_queue.dylib "$tested/lib"
    cp target/queue/release/timewheel "$tested/bin"
    link=("$tested"/lib/*.dylib "-Wl,-rpath,$tested/lib")
else
    cp target/release/timewheel.dll.lib target/queue/release/timewheel_queue.dll.lib "$tested/lib"
    cp target/release/timewheel.dll target/queue/release/{timewheel_queue.dll,timewheel.exe} "$tested/bin"
    link=("$tested"/lib/*.lib -D_CRT_SECURE_NO_WARNINGS)
    PATH=$tested/bin:$PATH
fi

for source in c_tests/header.c c_tests/linkage.cpp c_tests/wheel_*.c tests/install/programs/queue.c; do
    compiler=(clang -std=c11)
    [[ $source == *.c ]] || compiler=(clang++ -std=c++17)
    "${compiler[@]}" -Wall -Wextra -Werror -I"$tested/include" "$source" "${link[@]}" -o target/programs/test.exe
    (cd target/programs && ./test.exe)
    echo "ok: $source"
done
"$tested/bin/timewheel" --version
