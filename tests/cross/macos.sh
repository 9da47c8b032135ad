#!/bin/sh
# Type-checks and lints for macOS on Arm. Nothing is linked or run.
# quick: the timer library. full: the queue and the command too.
set -eu
target=aarch64-apple-darwin
. "$(dirname "$0")/standard_library.sh"

export RUSTC_WORKSPACE_WRAPPER=clippy-driver
cross_cargo rustc --profile check --lib $timer_features -- "$c_api" -D warnings
if [ "$extent" = full ]; then
    # SQLite and ring have C parts. They need Apple's SDK, and a type check does not need them.
    export CC_aarch64_apple_darwin=true AR_aarch64_apple_darwin=true SDKROOT="$out"
    cross_cargo rustc --profile check --bin timewheel $queue_features -- -D warnings
    cross_cargo rustc --profile check --lib $queue_features -- "$c_api" -D warnings
fi
echo "macOS: type-checked ($extent)"
