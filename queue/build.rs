//! Generates `timewheel_queue.h` into `OUT_DIR`. `make header` copies it to `include/`.

fn main() {
    println!("cargo::rerun-if-changed=build.rs");
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "linux") {
        // Its fork handlers must outlive a `dlclose`.
        println!("cargo::rustc-cdylib-link-arg=-Wl,-z,nodelete");
    }
    if std::env::var("CARGO_CFG_TARGET_OS").is_ok_and(|os| os == "macos") {
        // Otherwise a program would look for the library in the folder where it was built.
        // Not `cdylib-link-arg`, which would also rename the libraries that depend on this crate.
        println!("cargo::rustc-link-arg=-Wl,-install_name,@rpath/libtimewheel_queue.dylib");
    }
    if std::env::var("TARGET").is_ok_and(|target| target.ends_with("windows-gnu")) {
        // Without the C API there are no exports, so MinGW would export everything: more than a DLL can.
        println!("cargo::rustc-link-arg=-Wl,--exclude-all-symbols");
    }
    #[cfg(feature = "c-api")]
    {
        println!("cargo::rerun-if-changed=cbindgen.toml");
        println!("cargo::rerun-if-changed=src/ffi");
        let folder = std::path::PathBuf::from(std::env::var_os("OUT_DIR").expect("set by cargo"));
        let config = cbindgen::Config::from_file("cbindgen.toml").expect("a valid cbindgen.toml");
        let header = cbindgen::Builder::new().with_config(config).with_src("src/ffi/mod.rs");
        header
            .generate()
            .expect("src/ffi translates to C")
            .write_to_file(folder.join("timewheel_queue.h"));
    }
}
