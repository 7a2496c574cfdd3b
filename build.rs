//! Compiles the hook that puts our CPU kernels into ggml.

use std::path::{Path, PathBuf};
use std::{env, fs};

const HOOK: &str = "src/model/llama/kernels/hook.cpp";

fn main() {
    println!("cargo::rerun-if-changed={HOOK}");
    if env::var("CARGO_CFG_TARGET_ARCH").as_deref() == Ok("x86_64") {
        let ggml = llama_source().join("ggml");
        let includes = ["include", "src", "src/ggml-cpu"].map(|folder| ggml.join(folder));
        cc::Build::new().cpp(true).std("c++17").warnings(false).includes(includes).file(HOOK).compile("repolc_hook");
    }
}

/// The hook needs ggml's private headers. The sys crate's CMake cache records where its sources are.
fn llama_source() -> PathBuf {
    let root = env::var_os("DEP_LLAMA_ROOT").expect("llama-cpp-sys-2 names its build folder");
    let cache = fs::read_to_string(Path::new(&root).join("build/CMakeCache.txt")).expect("CMake leaves a cache");
    let source = cache.lines().find_map(|line| line.strip_prefix("CMAKE_HOME_DIRECTORY:INTERNAL="));
    source.expect("a CMake cache names its sources").into()
}
