//! Generates `timewheel.h` into `OUT_DIR`. `make header` copies it to `include/`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    // The tests compile C programs with the `cc` crate, which must be told the target.
    let target = std::env::var("TARGET").expect("cargo sets TARGET");
    println!("cargo::rustc-env=TW_TARGET={target}");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // A scheduler freed from its own callback has a thread still on its way out at `dlclose`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "macos") {
        // Otherwise a program would look for the library in the folder where it was built.
        // Not `cdylib-link-arg`, which would also rename the libraries that depend on this crate.
        println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/libtimewheel.dylib");
    }
    #[cfg(feature = "c-api")]
    generate_header();
}

#[cfg(feature = "c-api")]
fn generate_header() {
    println!("cargo::rerun-if-changed=cbindgen.toml");
    println!("cargo::rerun-if-changed=src/abi");
    println!("cargo::rerun-if-changed=src/ffi");
    let out_dir = std::env::var_os("OUT_DIR").expect("cargo sets OUT_DIR");
    // `with_crate` would run `cargo metadata`, which breaks packaged and offline builds.
    cbindgen::Builder::new()
        .with_config(cbindgen::Config::from_file("cbindgen.toml").expect("a valid cbindgen.toml"))
        .with_src("src/abi/mod.rs")
        .with_src("src/ffi/mod.rs")
        .generate()
        .expect("src/ffi translates to C")
        .write_to_file(std::path::Path::new(&out_dir).join("timewheel.h"));
}
