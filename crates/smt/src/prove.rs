//! `proofmend prove` on one file: each check is an obligation.

use std::sync::Arc;

use proofmend_core::{Diagnostic, Effort, Event, Job, Obligation, Outcome, Source, Status, Stop};
use proofmend_run::{Attempt, Halt, Key, interrupt, thread_cpu};
use serde::{Deserialize, Serialize};

use crate::lane::Lane;
use crate::race::{Engine, Front, Limits};
use crate::script::{Command, Context, Kind, Options, Token, commands, tokens};
use crate::solver::{Answer, Pipe};

/// The CPU seconds that printing a model may take.
const PRINTING: f32 = 10.0;

/// A file's commands, less those that would print or write something.
pub struct Script<'s> {
    source: &'s Source,
    pub commands: Vec<Command<'s>>,
    /// What is wrong after the last of them.
    pub fault: Option<Diagnostic>,
}

impl<'s> Script<'s> {
    pub fn new(source: &'s Source) -> Self {
        let (commands, rest) = commands(source.text.trim_start_matches('\u{feff}').as_bytes());
        let mut script = Self { source, commands, fault: None };
        if let Some(at) = source.text.find('\r').filter(|_| !source.text.contains('\n') && source.text.contains(';')) {
            script.commands.clear();
            script.fault =
                Some(script.diagnostic(at, "Z3 ends no comment at a lone CR: save the file with LF or CRLF"));
            return script;
        }
        let stray = |text: &'s [u8]| match tokens(text).next()? {
            Token::Atom(word) => Some((word, "a command must start with `(`, and each quote must be closed")),
            Token::Close => {
                Some((&text[text.iter().rposition(|&byte| byte == b')')?..], "this bracket closes nothing"))
            }
            Token::Open => Some((&text[commands_start(text)..], "this command is not closed")),
        };
        let fault = script.commands.iter().enumerate().find_map(|(number, command)| {
            let unknown =
                (command.kind == Kind::Other).then(|| (command.body(), "this is not a command of SMT-LIB 2.6"));
            Some((number, stray(&command.text[..command.start]).or(unknown)?))
        });
        if let Some((number, (place, message))) = fault.or_else(|| Some((script.commands.len(), stray(rest)?))) {
            script.commands.truncate(number);
            script.fault = Some(script.diagnostic(script.offset(place), message));
        }
        script
    }

    fn offset(&self, part: &[u8]) -> usize {
        part.as_ptr().addr() - self.source.text.as_ptr().addr()
    }

    fn diagnostic(&self, offset: usize, message: &str) -> Diagnostic {
        let before = &self.source.text.as_bytes()[..offset];
        let line =
            String::from_utf8_lossy(before.rsplit(|&byte| byte == b'\n').next().unwrap_or_default()).into_owned();
        let column = 1 + line.trim_start_matches('\u{feff}').chars().count();
        Diagnostic {
            span: offset..offset + 1,
            message: format!("line {} column {column}: {message}", self.source.line(offset)),
        }
    }

    /// The first error in Z3's output, at its place.
    pub fn complaint(&self, reply: &str) -> Option<Diagnostic> {
        let message = reply.split_once("(error \"")?.1.split("\")\n").next()?.trim_end();
        let place = || {
            let (line, rest) = message.strip_prefix("line ")?.split_once(" column ")?;
            let text = self.source.text.split_inclusive('\n').nth(line.parse::<usize>().ok()?.checked_sub(1)?)?;
            Some(
                self.offset(text.as_bytes())
                    + rest.split_once(':')?.0.parse::<usize>().ok()?.min(text.trim_end().len()),
            )
        };
        let offset = place().unwrap_or(0);
        Some(Diagnostic { span: offset..offset, message: message.to_owned() })
    }

    /// Each check, with its place among the commands.
    pub fn checks(&self) -> impl Iterator<Item = (usize, Obligation)> {
        let checks = self
            .commands
            .iter()
            .enumerate()
            .filter(|(_, command)| command.is_check() || command.kind == Kind::CheckUsing);
        (1..).zip(checks).map(|(count, (number, command))| {
            (number, Obligation { name: format!("check{count}"), offset: self.offset(command.body()) })
        })
    }

    /// Whether a command is passed on.
    pub fn is_heeded(command: &Command) -> bool {
        match command.kind {
            Kind::Option => {
                let name = Options::name(&command.word(1));
                Options::is_quiet(&name) && !name.starts_with("produce_") && name != "model"
            }
            Kind::Inquiry | Kind::Check | Kind::CheckAssuming | Kind::CheckUsing => false,
            _ => true,
        }
    }

    /// A check as the lanes take it: the tactic of a `check-sat-using` is not needed.
    pub fn check(&self, number: usize) -> Command<'s> {
        match self.commands[number] {
            Command { kind: Kind::CheckUsing, .. } => Command { text: b"(check-sat)", start: 0, kind: Kind::Check },
            command => command,
        }
    }
}

/// Where the first bracket outside a comment is.
fn commands_start(text: &[u8]) -> usize {
    let is_first = |&at: &usize| tokens(&text[..=at]).next() == Some(Token::Open);
    memchr::memchr_iter(b'(', text).find(is_first).unwrap_or(0)
}

/// What the store keeps of a check.
#[derive(Serialize, Deserialize)]
struct Finding {
    /// Who answered, and the model if the answer is `sat`.
    result: Result<(String, Option<String>), Stop>,
    effort: Effort,
}

/// What all files of a run share.
pub struct Prover<'a> {
    pub job: &'a Job<'a>,
    pub engine: Engine,
    /// Changes with the method, the model and the solvers.
    pub id: Key,
}

/// Z3 on its way through a file.
struct Reader<'s> {
    script: &'s Script<'s>,
    context: Context,
    front: Option<Pipe>,
    /// How many commands the context has had, and their line ends.
    done: usize,
    lines: usize,
}

impl Prover<'_> {
    /// `cores` says how many a check may use at the moment.
    pub fn file(&self, source: Arc<Source>, cores: impl Fn() -> usize) {
        let (script, report) = (Script::new(&source), self.job.report);
        if let Some(fault) = self.checks(&source, &script, cores).err().or(script.fault.clone()) {
            report(Event::Outcome(source.clone(), Box::new(Outcome::error("", fault))));
        }
        report(Event::Finished(source.clone(), Vec::new()));
    }

    fn checks(&self, source: &Arc<Source>, script: &Script, cores: impl Fn() -> usize) -> Result<(), Diagnostic> {
        let Job { settings, store, report, .. } = self.job;
        let mut reader = Reader { script, context: Context::default(), front: None, done: 0, lines: 0 };
        let (mut key, mut hashed, budget) = (self.id, 0, settings.timeout.as_secs_f64());
        for (number, obligation) in script.checks().take_while(|_| !interrupt::requested()) {
            let end = obligation.offset + script.commands[number].body().len();
            (key, hashed) = (Key::of(&(key, Key::of_bytes(&source.text.as_bytes()[hashed..end]))), end);
            if !settings.selection.contains(&source.path, &obligation.name, obligation.offset) {
                continue;
            }
            report(Event::Started(obligation.name.clone()));
            let stored = store.recall(key, budget);
            let is_stored = stored.is_some();
            let finding: Finding = stored.map_or_else(|| reader.answer(self, number, cores()), Ok)?;
            let Finding { result, effort } = &finding;
            if !is_stored && matches!(result, Ok(_) | Err(Stop::Timeout)) {
                let (method, name, result) =
                    (settings.method.clone(), obligation.name.clone(), serde_json::json!(finding).to_string());
                // The store only saves time, and a full disk must not cost an answer.
                let _ = store.record(
                    key,
                    &Attempt {
                        method,
                        name,
                        budget_s: budget,
                        cpu_s: effort.cpu_s,
                        solved: finding.result.is_ok(),
                        result,
                    },
                );
            }
            let mut outcome = Outcome::new(obligation.name, obligation.offset, Status::Unproved);
            *(if is_stored { outcome.stored.insert(*effort) } else { &mut outcome.effort }) = *effort;
            match finding.result {
                Ok((lane, None)) => (outcome.status, outcome.proof) = (Status::Proved, Some(lane)),
                Ok((lane, model)) => {
                    let message = format!("the assertions are satisfiable, by {lane}");
                    outcome.diagnostic = Some(Diagnostic { span: obligation.offset..end, message });
                    (outcome.status, outcome.counterexample) = (Status::Refuted, model);
                }
                Err(stop) => outcome.stop = Some(stop),
            }
            report(Event::Outcome(source.clone(), Box::new(outcome)));
        }
        let rest = &script.commands[script.checks().last().map_or(0, |check| check.0)..];
        if !settings.bench && rest.iter().any(|command| matches!(command.kind, Kind::Assertion | Kind::Declaration)) {
            reader.read(&self.engine, script.commands.len(), settings.timeout.as_secs_f32())?.ok();
        }
        Ok(())
    }
}

impl Reader<'_> {
    /// Brings Z3 and the context to the command at `until`. Returns the CPU seconds that it took, or why Z3 did not get there.
    fn read(&mut self, engine: &Engine, until: usize, seconds: f32) -> Result<Result<f32, Halt>, Diagnostic> {
        self.front.take_if(|front| front.lean);
        let is_new = self.front.is_none();
        let (mut text, lines) = (Vec::new(), self.lines);
        let before = is_new.then(|| self.context.for_z3());
        for command in &self.script.commands[self.done..until] {
            if Script::is_heeded(command) {
                self.context.apply(command);
                command.write(&mut text);
            } else {
                command.write_as("", &mut text);
            }
            self.lines += memchr::memchr_iter(b'\n', command.text).count();
        }
        self.done = until;
        if let Some(Lane::Cvc5(_)) = engine.only {
            return Ok(Ok(0.0));
        }
        let loaded = self.front.take().map_or_else(|| engine.solvers.start_z3(), Ok).and_then(|mut front| {
            let start = if is_new { 0.0 } else { front.cpu() };
            if is_new && !self.context.incremental && engine.solvers.suits_lean(&self.context, text.len()) {
                front.begin_lean();
            }
            before.into_iter().for_each(|before| front.whisper(before));
            front.pad(lines);
            let reply = front.ask(text, seconds)?;
            Ok((reply, self.front.insert(front).cpu() - start))
        });
        match loaded.as_ref().ok().and_then(|loaded| self.script.complaint(&loaded.0)) {
            Some(fault) => Err(fault),
            None => Ok(loaded.map(|loaded| loaded.1)),
        }
    }

    fn answer(&mut self, prover: &Prover, number: usize, cores: usize) -> Result<Finding, Diagnostic> {
        let (start, limit) = (thread_cpu(), prover.job.settings.timeout.as_secs_f32());
        let own = || (thread_cpu() - start).as_secs_f32();
        let effort = |solvers: f32, attempts| Effort {
            attempts,
            cpu_s: f64::from(solvers + own()),
            own_cpu_s: f64::from(own()),
            ..Effort::default()
        };
        let loading = match self.read(&prover.engine, number, limit)? {
            Ok(seconds) => seconds,
            Err(Halt::Cpu) => return Ok(Finding { result: Err(Stop::Timeout), effort: effort(limit, 0) }),
            Err(Halt::Interrupted) => return Ok(Finding { result: Err(Stop::Interrupted), effort: effort(0.0, 0) }),
            Err(halt) => {
                return Ok(Finding { result: Err(Stop::Failed(format!("Z3 {halt}"))), effort: effort(0.0, 0) });
            }
        };
        let (check, limits) = (self.script.check(number), Limits { cpu: limit - loading - own(), wall: None, cores });
        let verdict =
            prover.engine.check(&self.context, &check, self.front.take().map_or(Front::Gone, Front::Idle), limits);
        self.context.apply(&check);
        let effort = effort(loading + verdict.seconds, verdict.lanes);
        if let Front::Idle(front) = verdict.front {
            self.front = Some(front);
        }
        let result = match verdict.result {
            Ok((Answer::Sat, lane)) if prover.job.settings.bench => Ok((lane.to_string(), Some(String::new()))),
            Ok((Answer::Sat, lane)) => match self.front.as_mut().map(|front| front.ask("(get-model)", PRINTING)) {
                Some(Ok(model)) if !model.starts_with("(error") => Ok((lane.to_string(), Some(model))),
                _ => {
                    self.front = None;
                    Err(Stop::Rejected("the answer is sat, but Z3 prints no model".into()))
                }
            },
            Ok((_, lane)) => Ok((lane.to_string(), None)),
            Err(Stop::Exhausted) if check.kind == Kind::CheckAssuming && verdict.reply.starts_with("(error") => {
                let message = self.script.complaint(&verdict.reply).map(|fault| fault.message).unwrap_or_default();
                return Err(self.script.diagnostic(
                    self.script.offset(check.body()),
                    message.split_once(": ").map_or(&message, |parts| parts.1),
                ));
            }
            Err(stop) => Err(stop),
        };
        Ok(Finding { result, effort })
    }
}
