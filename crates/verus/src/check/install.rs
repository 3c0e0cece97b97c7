//! Finds Verus, and says how to get its makers' release.

use std::path::{Path, PathBuf};

use anyhow::{Context, Result};
use proofmend_core::{Need, Tool};
use proofmend_run::Key;
use proofmend_run::programs::{chosen, data_folder, stamp, version};

/// The release that `setup` installs.
const RELEASE: &str = "0.2026.07.27.31579f0";
/// Where Verus's makers publish their releases.
const RELEASES: &str = "https://github.com/verus-lang/verus/releases/download";

/// Unpacks a release beside its final place and moves it there, then gets the Rust toolchain that it asks for.
const SCRIPT: &str = r#"set -e; mkdir -p "$2"; work=$(mktemp -d "$2/.new.XXXXXX"); trap 'rm -rf "$work"' EXIT
curl --fail --location --silent --show-error --output "$work/verus.zip" "$1"; unzip -q "$work/verus.zip" -d "$work"
test -x "$work"/verus-*/verus; rm -rf "$2/release"; mv "$work"/verus-*/ "$2/release"
toolchain=$(sed -n 's/.*"toolchain": *"\([^" ]*\).*/\1/p' "$2/release/version.json")
"$2/release/verus" --version > /dev/null 2>&1 || rustup toolchain install "$toolchain""#;

/// An installation of Verus.
#[derive(Debug, Clone)]
pub struct Verus {
    pub program: PathBuf,
    /// The folder that holds it with its solver and its library.
    pub home: PathBuf,
}

fn folder() -> Option<PathBuf> {
    Some(data_folder()?.join("verus"))
}

impl Verus {
    /// The one in the settings, or else in `PROOFMEND_VERUS`, on `PATH`, or from `setup`.
    pub fn find(setting: Option<&Path>) -> Result<Self> {
        let program = match setting.map(PathBuf::from).or_else(|| chosen("PROOFMEND_VERUS")) {
            Some(name) => {
                which::which(&name).ok().with_context(|| format!("Verus was not found at {}", name.display()))?
            }
            None => {
                let installed = || Some(folder()?.join("release/verus")).filter(|program| program.is_file());
                which::which("verus")
                    .ok()
                    .or_else(installed)
                    .context("Verus was not found: no `verus` is on PATH; run `proofmend setup --all`")?
            }
        };
        let program = program.canonicalize()?;
        Ok(Self { home: program.with_file_name(""), program })
    }

    /// The Z3 that Verus runs.
    pub fn solver(&self) -> Result<PathBuf> {
        let beside = || Some(self.home.join("z3")).filter(|program| program.is_file());
        chosen("VERUS_Z3_PATH").or_else(beside).map_or_else(proofmend_smt::z3, Ok)
    }

    /// Changes with its files.
    pub fn id(&self) -> Key {
        Key::of(&(&self.program, ["rust_verify", "vstd.vir", "z3"].map(|name| stamp(&self.home.join(name)))))
    }
}

/// What `doctor` and `setup` know of Verus.
pub fn tool() -> Tool {
    let state =
        Verus::find(None).and_then(|verus| Ok(format!("{} at {}", version(&verus.program)?, verus.program.display())));
    let platform = match (std::env::consts::ARCH, std::env::consts::OS) {
        ("x86_64", "linux") => Some("x86-linux"),
        ("x86_64", "macos") => Some("x86-macos"),
        ("aarch64", "macos") => Some("arm64-macos"),
        _ => None,
    };
    let releases = std::env::var("PROOFMEND_VERUS_RELEASES").unwrap_or(RELEASES.into());
    let command = platform.zip(folder()).and_then(|(platform, folder)| {
        let address = format!("{releases}/release/{RELEASE}/verus-{RELEASE}-{platform}.zip");
        Some(["sh", "-c", SCRIPT, "sh", &address, folder.to_str()?].map(str::to_owned).into())
    });
    let is_equipped = command.is_none() || ["curl", "unzip"].iter().all(|program| which::which(program).is_ok());
    Tool {
        name: "verus",
        need: Need::Extra,
        state: state.map_err(|error| format!("{error:#}")),
        packages: if is_equipped { &[] } else { &["curl", "unzip"] },
        command: command.unwrap_or_default(),
        elsewhere: "build Verus as its makers describe, and put `verus` on PATH",
    }
}
