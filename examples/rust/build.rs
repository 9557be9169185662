//! Links the static library that pkg-config finds. For a copy outside the system's folders, set
//! PKG_CONFIG_PATH to its lib/pkgconfig.

use std::process::Command;

fn main() {
    println!("cargo:rerun-if-env-changed=PKG_CONFIG_PATH");
    let answer = Command::new("pkg-config")
        .args(["--static", "--libs", "tandem"])
        .output()
        .expect("pkg-config is not installed");
    assert!(
        answer.status.success(),
        "{}",
        String::from_utf8_lossy(&answer.stderr)
    );

    // pkg-config writes a space in a path as "\ ".
    let flags = String::from_utf8_lossy(&answer.stdout).replace("\\ ", "\0");
    for flag in flags.split_whitespace().map(|flag| flag.replace('\0', " ")) {
        match flag.split_at(2) {
            ("-L", folder) => println!("cargo:rustc-link-search=native={folder}"),
            ("-l", "tandem") => println!("cargo:rustc-link-lib=static=tandem"),
            ("-l", name) => println!("cargo:rustc-link-lib={name}"),
            _ => println!("cargo:rustc-link-arg={flag}"),
        }
    }
}
