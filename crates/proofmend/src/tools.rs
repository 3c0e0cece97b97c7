//! `proofmend doctor` and `proofmend setup`: the external programs that the languages need.

use std::collections::BTreeSet;
use std::process::Command;

use anyhow::{Context, Result, ensure};
use proofmend_core::{Language, Need, Tool};

use crate::console::{BAD, Console, GOOD, OPEN, one_line};
use crate::{Exit, cli};

/// How this machine installs Debian packages.
#[derive(Debug, Clone, Copy)]
pub enum Installer {
    /// With `apt-get`, as root.
    Apt,
    /// With `apt-get`, through `sudo`.
    SudoApt,
    /// It has no `apt-get`.
    Manual,
}

impl Installer {
    /// The one for this machine and user.
    pub fn find() -> Self {
        // SAFETY: `geteuid` has no preconditions.
        let root = unsafe { libc::geteuid() } == 0;
        match which::which("apt-get") {
            Ok(_) if root => Self::Apt,
            Ok(_) => Self::SudoApt,
            Err(_) => Self::Manual,
        }
    }

    fn provides(self, tool: &Tool) -> bool {
        if tool.packages.is_empty() { !tool.command.is_empty() } else { !matches!(self, Self::Manual) }
    }

    fn apt_get(self, arguments: &[&'static str]) -> Vec<&'static str> {
        let sudo: &[&str] = if matches!(self, Self::SudoApt) { &["sudo"] } else { &[] };
        [sudo, &["apt-get"], arguments].concat()
    }

    fn install(self, packages: &[&'static str]) -> Vec<&'static str> {
        self.apt_get(&[&["install", "-y", "--no-install-recommends"], packages].concat())
    }
}

fn all(languages: &[&dyn Language]) -> Vec<Tool> {
    languages.iter().flat_map(|language| language.tools()).collect()
}

/// Prints the state of each tool, and the fix for each that does not work. Fails if no language works.
pub fn doctor(languages: &[&dyn Language], installer: Installer, console: &Console) -> Exit {
    let by_language: Vec<Vec<Tool>> = languages.iter().map(|language| language.tools()).collect();
    let tools = by_language.concat();
    let width = tools.iter().map(|tool| tool.name.len()).max().unwrap_or(0);
    for tool in &tools {
        let (style, word, detail) = match &tool.state {
            Ok(found) => (GOOD, "ok      ", found),
            Err(problem) if tool.need != Need::Always => (OPEN, "optional", problem),
            Err(problem) => (BAD, "missing ", problem),
        };
        console.print(&format!(
            "{}  {:width$}  {}\n",
            console.out_look.paint(style, word),
            tool.name,
            one_line(detail)
        ));
        if tool.state.is_err() {
            let fix = if installer.provides(tool) {
                let flag = if tool.need == Need::Extra { " --all" } else { "" };
                let direct =
                    tool.command.is_empty().then(|| format!(" or `{}`", installer.install(tool.packages).join(" ")));
                format!("run `proofmend setup{flag}`{}", direct.unwrap_or_default())
            } else {
                tool.elsewhere.to_owned()
            };
            console.print(&format!("{:indent$}fix: {fix}\n", "", indent = width + 12));
        }
    }
    let works = |tools: &Vec<Tool>| {
        tools.iter().any(|tool| tool.state.is_ok())
            && tools.iter().all(|tool| tool.need != Need::Always || tool.state.is_ok())
    };
    if by_language.iter().any(works) { Exit::Done } else { Exit::Error }
}

/// Installs the missing tools, or says how to get those that have no package here.
pub fn setup(args: &cli::Setup, languages: &[&dyn Language], installer: Installer, console: &Console) -> Result<Exit> {
    let missing =
        || all(languages).into_iter().filter(|tool| tool.state.is_err() && (args.all || tool.need != Need::Extra));
    let (packaged, mut left): (Vec<_>, Vec<_>) = missing().partition(|tool| installer.provides(tool));
    if !packaged.is_empty() {
        let packages: BTreeSet<_> = packaged.iter().flat_map(|tool| tool.packages).copied().collect();
        let execute = |words: Vec<&str>| {
            let line = shlex::try_join(words.iter().copied())?;
            console.print(&format!("{line}\n"));
            if !args.dry_run {
                let status = Command::new(words[0]).args(&words[1..]).status();
                let status = status.with_context(|| format!("cannot start {}; run the command as root", words[0]))?;
                ensure!(status.success(), "`{line}` failed ({status})");
            }
            Ok(())
        };
        if !packages.is_empty() {
            // One unreachable source fails the update, though the packages may come from another.
            execute(installer.apt_get(&["update"])).unwrap_or_else(|error| console.note(format!("{error:#}")));
            execute(installer.install(&Vec::from_iter(packages)))?;
        }
        for tool in packaged.iter().filter(|tool| !tool.command.is_empty()) {
            execute(tool.command.iter().map(String::as_str).collect())?;
        }
        if !args.dry_run {
            left = missing().collect();
        }
    }
    for tool in &left {
        let problem = tool.state.as_ref().err().map(|problem| one_line(problem)).unwrap_or_default();
        console.print(&format!("{}: {problem}\n  fix: {}\n", tool.name, tool.elsewhere));
    }
    if left.is_empty() && (packaged.is_empty() || !args.dry_run) {
        console.print(if args.all { "every tool works\n" } else { "every needed tool works\n" });
    }
    // An extra tool that has no package here is only explained.
    let settled = |tool: &Tool| tool.need == Need::Extra && tool.packages.is_empty();
    Ok(if left.iter().all(settled) || args.dry_run { Exit::Done } else { Exit::Error })
}
