//! Z3's command line, with a few flags of our own.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use anyhow::{Context, Result, ensure};
use proofmend_run::programs::chosen;

use crate::script::Options;

/// Each of these takes a value.
const OWN: [&str; 5] = ["--model", "--jobs", "--timeout", "--method", "--record"];
/// Z3's other input formats.
const FOREIGN: [&str; 9] = ["cnf", "dimacs", "wcnf", "opb", "lp", "dl", "datalog", "log", "p"];

pub struct Flags {
    pub file: Option<PathBuf>,
    pub model: Option<PathBuf>,
    pub record: Option<PathBuf>,
    pub method: String,
    pub jobs: usize,
    /// CPU seconds for one check.
    pub cpu: f32,
    /// Wall time for the whole run.
    pub wall: Option<Duration>,
    pub memory: u64,
    pub options: Options,
    /// Whether Z3 prints something as it ends.
    pub reports: bool,
    /// What every Z3 is started with.
    pub for_z3: Vec<OsString>,
}

/// Tells our own flags, each with its value, from Z3's arguments.
fn sort(arguments: &[OsString]) -> (Vec<(&'static str, Option<OsString>)>, Vec<OsString>) {
    let (mut own, mut others, mut rest) = (Vec::new(), Vec::new(), arguments.iter().cloned());
    while let Some(argument) = rest.next() {
        let text = argument.to_str().unwrap_or_default();
        let (name, value) = text.split_once('=').map_or((text, None), |(name, value)| (name, Some(value.into())));
        match OWN.iter().find(|&&flag| flag == name) {
            Some(&flag) => own.push((flag, value.or_else(|| rest.next()))),
            None if text == "--" => others.extend([argument].into_iter().chain(rest.by_ref())),
            None => others.push(argument),
        }
    }
    (own, others)
}

/// The arguments that are not ours.
pub fn for_z3(arguments: &[OsString]) -> Vec<OsString> {
    sort(arguments).1
}

impl Flags {
    /// Gives none if the arguments ask for something else than to run an SMT-LIB script, which is Z3's to do.
    pub fn read(arguments: &[OsString]) -> Result<Option<Self>> {
        let mut flags = Self {
            file: None,
            model: chosen("PROOFMEND_MODEL"),
            record: chosen("PROOFMEND_RECORD"),
            method: "default".into(),
            jobs: std::thread::available_parallelism().map_or(1, usize::from),
            cpu: f32::INFINITY,
            wall: None,
            memory: proofmend_run::physical_memory(),
            options: Options::default(),
            reports: false,
            for_z3: Vec::new(),
        };
        let (own, others) = sort(arguments);
        for (flag, value) in own {
            flags.take_own(flag, value.with_context(|| format!("{flag} needs a value"))?)?;
        }
        if let Some(model) = &flags.model {
            ensure!(
                model.is_dir(),
                "the model folder {} does not exist; `proofmend learn` writes one",
                model.display()
            );
        }
        let (mut only_files, mut is_script) = (false, false);
        for argument in others {
            let text = argument.to_string_lossy().into_owned();
            let flag = text.strip_prefix('-').filter(|_| !only_files).map(|flag| flag.trim_start_matches('-'));
            match flag.map(|flag| flag.split_once(':').unwrap_or((flag, ""))) {
                Some(("", _)) => only_files = text == "--",
                Some(("in" | "smt2", _)) => is_script = true,
                Some(("file", path)) => flags.file = Some(path.into()),
                Some(("T", seconds)) => {
                    let seconds: u32 = seconds.parse().context("-T: takes a whole number of seconds")?;
                    flags.wall = Some(Duration::from_secs(seconds.into())).filter(|_| seconds > 0);
                }
                Some((name @ ("t" | "st" | "model" | "nw" | "memory"), value)) => {
                    if name == "t" {
                        flags.options.set("timeout", value, b"");
                    }
                    flags.reports |= ["st", "model"].contains(&name);
                    flags.for_z3.push(argument);
                }
                Some(_) => return Ok(None),
                None => {
                    match text.split_once('=').filter(|_| !only_files && !std::path::Path::new(&argument).is_file()) {
                        Some((name, value)) => {
                            flags.options.set(name, value, b"");
                            flags.for_z3.push(argument);
                        }
                        None => flags.file = Some(argument.into()),
                    }
                }
            }
        }
        let ending = flags.file.as_ref().and_then(|file| file.extension()?.to_str());
        Ok((is_script || !ending.is_some_and(|ending| FOREIGN.contains(&ending))).then_some(flags))
    }

    fn take_own(&mut self, flag: &str, value: OsString) -> Result<()> {
        let text = value.to_string_lossy().into_owned();
        match flag {
            "--model" => self.model = Some(value.into()),
            "--record" => self.record = Some(value.into()),
            "--jobs" => {
                self.jobs = text
                    .parse()
                    .ok()
                    .filter(|jobs| (1..=1024).contains(jobs))
                    .context("--jobs takes a whole number from 1 to 1024")?
            }
            "--timeout" => {
                self.cpu = text
                    .parse()
                    .ok()
                    .filter(|cpu| (0.001..=1e6).contains(cpu))
                    .context("--timeout takes 0.001 to 1000000 seconds")?
            }
            _ => {
                let names: Vec<&str> =
                    crate::METHODS.iter().filter(|method| !method.rival).map(|method| method.name).collect();
                ensure!(
                    names.contains(&text.as_str()),
                    "unknown method `{text}`; the known ones are {}",
                    names.join(", ")
                );
                self.method = text;
            }
        }
        Ok(())
    }
}
