//! How a Why3 driver reads a prover's answer.

use std::fs;
use std::path::Path;
use std::sync::LazyLock;

use anyhow::{Context, Result, ensure};
use regex_lite::Regex;
use serde::{Deserialize, Serialize};

/// What a prover said at its end.
#[derive(Debug, Clone, Copy, PartialEq, Serialize, Deserialize)]
pub enum Verdict {
    /// The task holds. It took so many of the prover's own steps.
    Valid(Option<u64>),
    /// It has a model of the negation. Encodings lose axioms, so the goal may still hold.
    Satisfiable,
    /// It gave up.
    Unknown,
    /// It crashed, or could not read the task.
    Failure,
}

/// The patterns of one driver.
#[derive(Debug, Default)]
pub struct Answers {
    valid: Vec<Regex>,
    invalid: Vec<Regex>,
    unknown: Vec<Regex>,
    /// Each with the group that holds the count.
    steps: Vec<(Regex, usize)>,
}

impl Answers {
    /// Reads a driver and those that it imports.
    pub fn read(path: &Path) -> Result<Self> {
        let mut answers = Self::default();
        answers.add(path, 0).with_context(|| format!("cannot read the driver {}", path.display()))?;
        Ok(answers)
    }

    fn add(&mut self, path: &Path, depth: usize) -> Result<()> {
        static RULE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"^(\w+)\s+"((?:[^"\\]|\\.)*)"\s*(\d*)"#).unwrap());
        ensure!(depth < 16, "its imports loop");
        let text = fs::read_to_string(path)?;
        let code = crate::lexer::without_comments(&text);
        let wanted =
            |line: &&str| ["import", "valid", "invalid", "unknown", "steps"].iter().any(|w| line.starts_with(w));
        for rule in code.lines().map(str::trim).filter(wanted).filter_map(|line| RULE.captures(line)) {
            match &rule[1] {
                "import" => self.add(&path.with_file_name("").join(&rule[2]), depth + 1)?,
                "valid" => self.valid.push(pattern(&rule[2])?),
                "invalid" => self.invalid.extend(pattern(&rule[2])),
                "unknown" => self.unknown.extend(pattern(&rule[2])),
                "steps" => self.steps.extend(pattern(&rule[2]).ok().zip(rule[3].parse().ok())),
                _ => {}
            }
        }
        Ok(())
    }

    /// The verdict in a prover's output.
    pub fn judge(&self, output: &str) -> Verdict {
        let says = |patterns: &[Regex]| patterns.iter().any(|pattern| pattern.is_match(output));
        if says(&self.valid) {
            // Statistics run to many lines, and this engine is slow on them.
            let mut lines =
                output.lines().filter(|line| ["steps", "Used", "rlimit", "Valid"].iter().any(|w| line.contains(w)));
            let count =
                |line| self.steps.iter().find_map(|(rule, at)| rule.captures(line)?.get(*at)?.as_str().parse().ok());
            Verdict::Valid(lines.find_map(count))
        } else if says(&self.invalid) || output.lines().any(|line| line == "sat") {
            Verdict::Satisfiable
        } else if says(&self.unknown) {
            Verdict::Unknown
        } else {
            Verdict::Failure
        }
    }
}

/// A string literal that holds a pattern of OCaml's `Str`, where groups and bars are the escaped ones.
fn pattern(literal: &str) -> Result<Regex> {
    let plain = literal.replace("\\\\", "\0").replace("\\\"", "\"").replace('\0', "\\");
    let (mut rest, mut translated) = (plain.chars(), String::from("(?m)"));
    while let Some(c) = rest.next() {
        match (c, (c == '\\').then(|| rest.next()).flatten()) {
            (_, Some(special @ ('(' | ')' | '|'))) => translated.push(special),
            (_, Some(escaped)) | (escaped @ ('(' | ')' | '|' | '{' | '}'), None) => translated.extend(['\\', escaped]),
            _ => translated.push(c),
        }
    }
    Ok(Regex::new(&translated)?)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_the_drivers_own_pattern_makes_a_proof() {
        let folder = tempfile::tempdir().unwrap();
        let common = r#"valid "^\\(yes\\|ok\\) (\"[a-z]+\")$"
            (* valid "^maybe$" *)
            steps "steps: \\([0-9]+\\)" 1"#;
        fs::write(folder.path().join("common.gen"), common).unwrap();
        fs::write(folder.path().join("a.drv"), "import \"common.gen\"\nunknown \"^maybe$\" \"\"\n").unwrap();
        let answers = Answers::read(&folder.path().join("a.drv")).unwrap();
        assert_eq!(answers.judge("noise\nok (\"g\")\nsteps: 12\n"), Verdict::Valid(Some(12)));
        assert_eq!(answers.judge("maybe\n"), Verdict::Unknown);
        assert_eq!(answers.judge("sat\n"), Verdict::Satisfiable);
        for near_miss in ["not ok (\"g\")", "ok \"g\"", "ok (\"g\") not", ""] {
            assert_eq!(answers.judge(near_miss), Verdict::Failure, "{near_miss}");
        }
    }
}
