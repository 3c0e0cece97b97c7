//! Where a goal is stuck in the source, and whether Why3 can show that it is false.

use std::time::Duration;

use proofmend_core::Diagnostic;

use crate::lab::Lab;
use crate::locate;
use crate::proof::{Proof, Way};
use crate::tool::conf::Section;
use crate::tool::desk::Root;

use crate::tool::workspace::Workspace;

/// The most CPU seconds for finding the places of subgoals.
const PATIENCE: f32 = 2.5;
/// Counterexamples may take this share of the time left, and no more than this many seconds.
const ALLOWANCE: (f32, f32) = (0.15, 2.5);
/// The most subgoals that a counterexample is looked for.
const SUSPECTS: usize = 3;
/// The most lines of a run that are shown.
const RUN_LINES: usize = 40;

/// A run that Why3 has carried out.
pub struct Counterexample {
    /// Whether the program itself fails on it. Otherwise only what its contracts allow does.
    pub refutes: bool,
    pub part: Diagnostic,
    pub run: String,
}

pub struct Explainer<'a> {
    pub workspace: &'a Workspace<'a>,
    pub root: &'a Root,
    /// Where the goal is declared.
    pub offset: usize,
    /// The subgoals of `split_vc`, once asked for. Those that stand in another file have no place.
    places: Option<Vec<Option<std::ops::Range<usize>>>>,
}

impl<'a> Explainer<'a> {
    pub fn new(workspace: &'a Workspace<'a>, root: &'a Root, offset: usize) -> Self {
        Self { workspace, root, offset, places: None }
    }

    fn prove(&self, lab: &mut Lab, provers: &[Section], arguments: &[&str], seconds: f32) -> String {
        let selection = ["-T", &self.root.theory, "-G", &self.root.name, "-a", "split_vc"];
        let run = || self.workspace.prove(provers, &[&selection, arguments].concat(), Duration::from_secs_f32(seconds));
        let (output, seconds) = lab.site.cores.on_one(run).unwrap_or_default();
        lab.pay(seconds);
        output
    }

    /// The open parts of a goal, each at its place with Why3's explanation.
    pub fn open_parts(&mut self, lab: &mut Lab, proof: &Proof) -> Vec<Diagnostic> {
        let word =
            crate::lexer::tokens(&self.workspace.source.text[self.offset..]).next().map_or(0, |word| word.1.len());
        let whole = self.offset..self.offset + word;
        let subgoals = match &proof.way {
            Way::Step(step, subgoals) if step.name == "split_vc" && self.root.name.ends_with("'vc") => subgoals,
            _ => return vec![Diagnostic { span: whole, message: self.explanation(proof) }],
        };
        if self.places.is_none() {
            let idle = Section::new("prover")
                .with("name", "Idle")
                .with("version", 1)
                .with("command", "true %f")
                .with("driver", "why3");
            let output = self.prove(lab, &[idle], &["-P", "Idle"], PATIENCE);
            let lines: Vec<&str> = output.lines().collect();
            let headings =
                lines.windows(2).filter(|pair| pair[1].starts_with("Sub-goal") || pair[1].starts_with("Goal"));
            self.places = Some(
                headings.map(|pair| locate::span(pair[0], &self.workspace.name, &self.workspace.source.text)).collect(),
            );
        }
        let places = self.places.iter().flatten();
        let places: Vec<_> = if places.clone().count() == subgoals.len() {
            places.cloned().collect()
        } else {
            vec![None; subgoals.len()]
        };
        let mut parts = Vec::new();
        for (subgoal, place) in subgoals.iter().zip(places).filter(|(subgoal, _)| !subgoal.is_whole()) {
            let part = Diagnostic { span: place.unwrap_or(whole.clone()), message: self.explanation(subgoal) };
            parts.extend((!parts.contains(&part)).then_some(part));
        }
        parts
    }

    fn explanation(&self, proof: &Proof) -> String {
        let known = [&proof.explanation, &self.root.explanation].into_iter().find(|text| !text.is_empty());
        known.map_or("this goal is open", String::as_str).to_owned()
    }

    /// Asks the provers for a model of an open part, and has Why3 run the program on it.
    pub fn counterexample(&mut self, lab: &mut Lab, proof: &Proof) -> Option<Counterexample> {
        let (install, source) = (self.workspace.install, self.workspace.source);
        let renamed = |entry: &Section, name: &str| {
            entry.clone().only(&["command", "driver"]).with("name", name).with("version", 1)
        };
        let checker = install.provers.iter().find(|prover| prover.family.reads_smt())?;
        let mut refuters: Vec<&Section> = install.refuters.iter().collect();
        refuters.sort_by_key(|entry| entry.get("name"));
        let (mut weakness, parts) = (None, self.open_parts(lab, proof));
        let end = lab.spent() + ALLOWANCE.1.min(ALLOWANCE.0 * lab.left().ok()?);
        for part in parts.into_iter().take(SUSPECTS) {
            let chosen = format!(":{}@{}", source.line(part.span.start), part.message);
            let chosen = if matches!(proof.way, Way::Step(..)) { &["-g", &chosen][..] } else { &[] };
            for refuter in &refuters {
                let Some(left) = Some(end - lab.spent()).filter(|&left| left > 0.1) else { return weakness };
                let provers = [renamed(refuter, "Refuter"), renamed(&checker.entry, "Checker")];
                let flags =
                    ["-P", "Refuter", "-t", "1", "--check-ce", "--rac-prover", "Checker", "--rac-timelimit", "1"];
                let output = self.prove(lab, &provers, &[&flags, chosen].concat(), left);
                let file = source.path.file_name().unwrap_or_default().to_string_lossy();
                match checked_run(&output.replace(&self.workspace.name, &file)) {
                    Some((true, run)) => return Some(Counterexample { refutes: true, part, run }),
                    Some((false, run)) => {
                        weakness = weakness.or(Some(Counterexample { refutes: false, part: part.clone(), run }))
                    }
                    None => continue,
                }
                break;
            }
        }
        weakness
    }
}

/// The first run in Why3's output that refutes the program, or else the first that shows a weak contract.
fn checked_run(output: &str) -> Option<(bool, String)> {
    let mut found = None;
    for report in output.split("\n\n") {
        let Some((verdict, run)) = report.split_once("execution:\n") else { continue };
        let verdict = verdict.split_whitespace().collect::<Vec<_>>().join(" ");
        // Why3 lists the constants of the standard library with every call.
        let lines: Vec<&str> = run.lines().filter(|line| !["zero = 0", "one = 1"].contains(&line.trim())).collect();
        let run = match lines.len() > RUN_LINES {
            true => [&lines[..RUN_LINES / 2], &["  ..."], &lines[lines.len() - RUN_LINES / 2..]].concat().join("\n"),
            false => lines.join("\n"),
        };
        if verdict.contains("The program does not comply to the verification goal, for example") {
            return Some((true, run));
        } else if ["The contracts of ", " too weak", ", for example"].iter().all(|words| verdict.contains(words)) {
            found = found.or(Some((false, run)));
        }
    }
    found
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_run_of_the_program_itself_refutes() {
        let report = |verdict: &str| {
            checked_run(&format!(
                "Prover result is: Unknown.\n{verdict} during the\n  following execution:\nx = 0\n  one = 1\n\n"
            ))
        };
        assert_eq!(
            report("The program does not comply to the verification goal, for example"),
            Some((true, "x = 0".into()))
        );
        assert_eq!(
            report("The contracts of some function or loop are too weak, for example"),
            Some((false, "x = 0".into()))
        );
        let newer = "The contracts of the following functions/loops are too weak :\n  - Loop at line 8\n, for example";
        assert_eq!(report(newer), Some((false, "x = 0".into())));
        let either = "The program does not comply to the verification goal, or the contracts of some loop or function are too weak, for example";
        assert_eq!(report(either), None);
        assert_eq!(report("Sorry, we don't have a good counterexample for you :("), None);
    }
}
