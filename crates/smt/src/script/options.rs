//! The options that a client has set, and what they allow.

use std::time::Duration;

/// Each name once, in Z3's spelling on the command line, with the last value and the command that set it.
#[derive(Debug, Clone, Default)]
pub struct Options(Vec<(String, String, Vec<u8>)>);

impl Options {
    pub fn name(keyword: &str) -> String {
        keyword.trim_start_matches(':').to_lowercase().replace('-', "_")
    }

    /// An option from the command line has no command.
    pub fn set(&mut self, keyword: &str, value: &str, command: &[u8]) {
        let name = Self::name(keyword);
        self.0.retain(|option| option.0 != name);
        self.0.push((name, value.to_owned(), command.to_vec()));
    }

    pub fn get(&self, name: &str) -> Option<&str> {
        self.0.iter().find(|option| option.0 == name).map(|option| option.1.as_str())
    }

    /// Whether one of these is true.
    pub fn any(&self, names: &[&str]) -> bool {
        names.iter().any(|name| self.get(name) == Some("true"))
    }

    pub fn commands(&self) -> impl Iterator<Item = &[u8]> {
        self.0.iter().map(|option| &option.2[..])
    }

    /// Z3 reads 0 and the largest number as no limit.
    fn limit(&self, name: &str) -> Option<u32> {
        self.get(name)?.parse().ok().filter(|limit| ![0, u32::MAX].contains(limit))
    }

    /// The wall time for one check.
    pub fn timeout(&self) -> Option<Duration> {
        self.limit("timeout").map(|milliseconds| Duration::from_millis(milliseconds.into()))
    }

    /// Whether the client counts steps, so as to get the same answer on every machine.
    pub fn are_reproducible(&self) -> bool {
        self.limit("rlimit").or(self.limit("reproducible_resource_limit")).is_some()
    }

    /// Whether the client takes `unknown` for an answer, and wants it soon.
    pub fn expect_unknown(&self) -> bool {
        self.get("smt.mbqi") == Some("false") || self.are_reproducible()
    }

    /// Whether an answer must come with more than a model, or could not be checked by one.
    pub fn rule_out_tactics(&self) -> bool {
        self.any(&["produce_proofs", "proof", "produce_unsat_cores", "unsat_core", "produce_unsat_assumptions"])
            || ["produce_models", "model"].iter().any(|name| self.get(name) == Some("false"))
    }

    /// Whether some operator means something else than in the standard.
    pub fn change_meaning(&self) -> bool {
        self.0.iter().any(|option| option.0.contains("hi_") || ["encoding", "unicode"].contains(&option.0.as_str()))
    }

    /// Whether an option of this name only steers the search. The others write files, or change what Z3 prints.
    pub fn is_quiet(name: &str) -> bool {
        let noisy = [
            "channel",
            "file",
            "log",
            "dump",
            "trace",
            "print",
            "verbos",
            "stats",
            "compliant",
            "drat",
            "proof",
            "save",
        ];
        name.ends_with("logic") || !noisy.iter().any(|part| name.contains(part))
    }
}
