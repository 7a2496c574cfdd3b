//! The `repolc` binary.

fn main() {
    repolc::cli::main()
}
