//! Cargo must rebuild the crate when a file is added to the console, whose folder is embedded.

fn main() {
    println!("cargo::rerun-if-changed=console");
}
