//! Proposals from a language model. What it returns is read as proof text, and never run.

mod query;
mod reply;

#[cfg(test)]
pub use query::restricted;

use anyhow::Result;
use proofmend_llm::{Client, code};

use crate::annotation::{Annotation, Tier};
use crate::judge::Judge;
use crate::pipeline::Guidance;
use crate::run::Machine;
use crate::task::{Counterexample, Fault, Proof, Proposer, Task, Verdict};

/// How many counterexamples are asked for, how often a query for them is written, and how many mutants are made.
const COUNTEREXAMPLES: usize = 10;
const QUERIES: usize = 3;
const MUTANTS: usize = 5;
/// How often a reply that cannot be read is asked for again.
const READINGS: usize = 3;

const ROLE: &str =
    "You are an expert in Verus, the verifier for Rust. You write proofs, and never change code or specifications.";
const FORMAT: &str = r#"Give the whole proof of this one function as JSON in a fenced block:
{"loops": [{"line": 12, "invariant": ["i <= n"], "invariant_except_break": [], "ensures": [], "decreases": ["n - i"]}],
 "steps": [{"before_line": 15, "code": "assert(i < n);"}],
 "lemmas": ["proof fn helper(n: nat) ensures ... decreases n { ... }"],
 "decreases": []}
Lines are those of the numbered file. A loop's lists take the place of the clauses that it has. A step is proof code, or one `let ghost`, for the place before the statement or closing brace on that line. If the goal is hard, split it into lemmas, prove each, and call them in steps. The last field is for a function that calls itself. Do not use assume, admit or attributes."#;

pub struct Model<'m> {
    client: &'m Client,
    judge: &'m Judge<'m>,
    guidance: Guidance,
    /// What the last triage gave as its reason.
    reason: String,
}

/// The variables that a state at a fault has.
fn scope<'t>(task: &'t Task, number: usize) -> &'t [crate::syntax::Var] {
    task.subject.function.loops.get(number).map_or(&task.subject.function.params, |cycle| &cycle.scope)
}

impl<'m> Model<'m> {
    pub fn new(client: &'m Client, judge: &'m Judge<'m>, guidance: Guidance) -> Self {
        Self { client, judge, guidance, reason: String::new() }
    }

    /// The file, the function, and its proof with what is wrong with it.
    fn situation(&self, task: &Task) -> String {
        let (source, function) = (self.judge.source, task.subject.function);
        let numbered: String =
            (1..).zip(source.text.lines()).map(|(number, line)| format!("{number:4} {line}\n")).collect();
        let mut text = format!(
            "```\n{numbered}```\nThe function to prove is `{}` on line {}.\n",
            function.name,
            source.line(function.offset)
        );
        if !task.faults.is_empty() {
            let shown: Proof = task.proof.iter().filter(|annotation| annotation.tier < Tier::Spare).cloned().collect();
            text += &format!(
                "With the proof so far it reads:\n```\n{}\n```\nThe errors are:\n",
                crate::prove::written_out(source, function, &shown)
            );
            text.extend(task.faults.iter().take(10).map(|fault| format!("- {}\n", self.describe(fault))));
        }
        text
    }

    fn describe(&self, fault: &Fault) -> String {
        format!(
            "line {}: {} {}",
            self.judge.source.line(fault.span.start),
            fault.message,
            fault.text.chars().take(400).collect::<String>()
        )
    }

    fn evidence(&self, task: &Task, fault: &Fault, counterexamples: &[Counterexample]) -> String {
        let states = counterexamples.iter().map(|(number, state)| {
            format!("- {}\n", Machine::describe(state, scope(task, *number)).replace('\n', ", "))
        });
        let title = if counterexamples.is_empty() { "" } else { "These states make it fail:\n" };
        format!(
            "{}Work on this error: {}\n{title}{}",
            self.situation(task),
            self.describe(fault),
            states.collect::<String>()
        )
    }

    /// A proof, in answer to a question.
    fn proof(&self, task: &Task, question: &str) -> Result<Result<Proof, String>> {
        let mut complaint = String::new();
        for _ in 0..READINGS {
            match reply::read(
                task,
                self.judge.source,
                code(&self.client.ask(ROLE, &format!("{question}\n{FORMAT}{complaint}"))?),
            ) {
                Ok(proof) => return Ok(Ok(proof)),
                Err(why) => complaint = format!("\nYour last reply could not be used: {why}"),
            }
        }
        Ok(Err(complaint.trim().replace("Your last", "the model's")))
    }

    fn one_proof(&self, task: &Task, question: &str) -> Result<Proof> {
        self.proof(task, question)?.map_err(anyhow::Error::msg)
    }
}

impl Proposer for Model<'_> {
    fn first(&mut self, task: &Task) -> Result<Proof> {
        let proof = self.one_proof(task, &self.situation(task))?;
        // What was proved without the model stays.
        let is_new = |known: &&Annotation| {
            known.own.is_none()
                && known.tier < Tier::Spare
                && !known.is_measure()
                && !proof.iter().any(|own| own.is_same(known))
        };
        Ok(task.proof.iter().filter(is_new).chain(&proof).cloned().collect())
    }

    fn mend(&mut self, task: &Task) -> Result<Proof> {
        self.one_proof(
            task,
            &(self.situation(task) + "The proof does not compile. Mend that, and change nothing else."),
        )
    }

    fn counterexamples(&mut self, task: &Task, fault: &Fault) -> Result<Vec<Counterexample>> {
        let number = task.loop_of(fault).unwrap_or(task.subject.function.loops.len());
        let place = task.subject.function.loops.get(number).map_or("the start of the function".to_owned(), |cycle| {
            format!("the head of the loop on line {}", self.judge.source.line(cycle.start))
        });
        let names: Vec<String> =
            scope(task, number).iter().map(|var| format!("{}: {}", var.name(), var.ty())).collect();
        let question = format!(
            "{}Write an SMT-LIB query whose models are states at {place} that make this error happen. The variables are {}. \
             Declare each as an Int or Bool constant of the same name, and a sequence v as v_len, v_0, v_1 and so on, up to \
             {} elements. Use only declare-const, declare-fun, define-fun and assert, in one fenced block.",
            self.evidence(task, fault, &[]),
            names.join(", "),
            query::ELEMENTS,
        );
        let mut complaint = String::new();
        for _ in 0..QUERIES {
            let reply = self.client.ask(ROLE, &format!("{question}{complaint}"))?;
            let why = match query::states(self.judge, task, number, scope(task, number), code(&reply), COUNTEREXAMPLES)
            {
                Ok(states) if 2 * states.len() >= COUNTEREXAMPLES => {
                    return Ok(states.into_iter().map(|state| (number, state)).collect());
                }
                Ok(states) => format!("it has only {} different models that fit the variables' types", states.len()),
                Err(error) => format!("{error:#}"),
            };
            complaint = format!("\nYour last query could not be used: {why}");
        }
        Ok(Vec::new())
    }

    fn triage(&mut self, task: &Task, fault: &Fault, counterexamples: &[Counterexample]) -> Result<Verdict> {
        let question = "Can the code reach such states, so that an invariant is wrong? Or does it not, so that the proof is too weak? \
                        Reply with JSON in a fenced block: {\"verdict\": \"wrong\" or \"weak\", \"reason\": \"one sentence\"}";
        let reply = self.client.ask(ROLE, &(self.evidence(task, fault, counterexamples) + question))?;
        let reply: serde_json::Value = serde_json::from_str(code(&reply)).unwrap_or_default();
        self.reason = reply["reason"].as_str().unwrap_or_default().to_owned();
        Ok(if reply["verdict"] == "wrong" { Verdict::Wrong } else { Verdict::Weak })
    }

    fn mutants(
        &mut self,
        task: &Task,
        fault: &Fault,
        counterexamples: &[Counterexample],
        verdict: Verdict,
    ) -> Result<Vec<Proof>> {
        let evidence = self.evidence(task, fault, counterexamples);
        if self.guidance != Guidance::Mutation {
            return Ok(vec![self.one_proof(task, &(evidence + "Mend the proof."))?]);
        }
        let advice = match verdict {
            Verdict::Wrong => "An invariant is wrong. Replace it with one that is true in these states, or remove it.",
            Verdict::Weak => {
                "The proof is too weak. Strengthen it with invariants or steps that rule these states out."
            }
        };
        let question = |count| {
            format!(
                "{evidence}{advice} {}\nThis is try {count} of {MUTANTS}, and each should take another way.",
                self.reason
            )
        };
        let replies = (1..=MUTANTS).map(|count| self.proof(task, &question(count))).collect::<Result<Vec<_>>>()?;
        Ok(replies.into_iter().flatten().collect())
    }
}
