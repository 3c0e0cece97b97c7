//! A client's commands on their way to Z3, and its replies on their way back.
//!
//! One Z3, the front, gets the client's text as it is, and runs ahead through all that has arrived. Only a script's
//! first check, and a later one that keeps the front busy, is raced. The winner's Z3 becomes the front.

use std::fs::File;
use std::io::{self, BufWriter, Write};
use std::time::{Duration, Instant};

use anyhow::{Context as _, Result, anyhow};
use proofmend_core::Stop;
use proofmend_run::Halt;

use super::flags::Flags;
use crate::race::{Engine, Front, Limits, Verdict};
use crate::script::{Command, Context, Kind, Options, tokens};
use crate::solver::{Answer, Pipe, mark};

/// A later check is raced once it has taken this many CPU seconds.
const PATIENCE: f32 = 0.1;
/// With this many commands ahead, the front's replies are collected for this long, rather than woken for one by one.
const NAP: (usize, Duration) = (200, Duration::from_millis(2));

pub struct Session<'a> {
    engine: &'a Engine,
    flags: &'a Flags,
    context: Context,
    front: Option<Pipe>,
    /// The line ends of the commands so far.
    lines: usize,
    out: BufWriter<Box<dyn Write>>,
    has_errors: bool,
    /// Why the last check has no answer, if the front does not know.
    reason: Option<&'static str>,
}

fn sets(command: &Command, option: &str) -> bool {
    command.kind == Kind::Option && Options::name(&command.word(1)) == option
}

fn is_redirection(command: &Command) -> bool {
    sets(command, "regular_output_channel") && command.word(2).starts_with('"')
}

/// Whether a lean Z3 must not get a command, unless as the script's first check.
fn needs_full_solver(command: &Command) -> bool {
    command.is_check() || matches!(command.kind, Kind::Push(_) | Kind::CheckUsing | Kind::ResetAssertions | Kind::Other)
}

pub fn gone(halt: Halt) -> anyhow::Error {
    anyhow!("Z3 {halt}")
}

impl<'a> Session<'a> {
    pub fn new(engine: &'a Engine, flags: &'a Flags, front: Pipe) -> Self {
        let (context, out) =
            (Context::new(flags.options.clone()), BufWriter::new(Box::new(io::stdout()) as Box<dyn Write>));
        Self { engine, flags, context, front: Some(front), lines: 0, out, has_errors: false, reason: None }
    }

    /// The front, at the client's line.
    fn front(&mut self) -> Result<Pipe> {
        let mut front =
            self.front.take().map_or_else(|| self.engine.solvers.load(&self.context, false), Ok).map_err(gone)?;
        front.pad(self.lines);
        Ok(front)
    }

    fn note(&mut self, command: &Command) {
        self.context.apply(command);
        self.lines += memchr::memchr_iter(b'\n', command.text).count();
        if command.is_check() || command.kind == Kind::CheckUsing {
            self.reason = None;
        }
    }

    fn print(&mut self, text: &[u8]) -> Result<()> {
        if text.starts_with(b"(error ") || text.starts_with(b"unsupported") {
            self.context.faulty = true;
            self.has_errors |= text[0] == b'(';
        }
        Ok(self.out.write_all(text)?)
    }

    /// Carries out commands, and returns once all their replies are written.
    pub fn run(&mut self, mut commands: &[Command]) -> Result<()> {
        while let [first, ..] = commands {
            let done = if self.is_ours(first, self.context.incremental) {
                self.out.flush()?;
                self.answer(first).map(|()| 1)?
            } else {
                self.stream(commands)?
            };
            commands = &commands[done..];
        }
        Ok(self.out.flush()?)
    }

    /// Whether the front must not get a command before we have seen to it.
    fn is_ours(&self, command: &Command, incremental: bool) -> bool {
        match command.kind {
            Kind::Check => !incremental || self.engine.only.is_some(),
            Kind::Inquiry => self.reason.is_some() && command.word(1) == ":reason-unknown",
            _ => is_redirection(command),
        }
    }

    fn answer(&mut self, command: &Command) -> Result<()> {
        if command.is_check() {
            let front = self.front.take().map_or(Front::Gone, Front::Idle);
            self.race(command, front, 0.0)?;
            return Ok(());
        }
        self.lines += memchr::memchr_iter(b'\n', command.text).count();
        if command.kind == Kind::Inquiry {
            return self.print(format!("(:reason-unknown \"{}\")\n", self.reason.unwrap_or_default()).as_bytes());
        }
        // The front's replies must keep coming here.
        *self.out.get_mut() = match command.word(2).trim_matches('"') {
            "stdout" => Box::new(io::stdout()),
            "stderr" => Box::new(io::stderr()),
            path => Box::new(
                File::options()
                    .create(true)
                    .append(true)
                    .open(path)
                    .with_context(|| format!("cannot write to {path}"))?,
            ),
        };
        if self.prints_success() { self.print(b"success\n") } else { Ok(()) }
    }

    fn prints_success(&self) -> bool {
        let options = &self.context.options;
        options.get("print_success").or(options.get("smtlib2_compliant")) == Some("true")
    }

    /// Races a check that has had `spent` seconds. Returns the front if it has the answer and is running ahead.
    fn race(&mut self, check: &Command, front: Front, spent: f32) -> Result<Option<Pipe>> {
        let wall = self
            .context
            .options
            .timeout()
            .map(|limit| Instant::now() + limit.saturating_sub(Duration::from_secs_f32(spent)));
        let limits = Limits { cpu: self.flags.cpu - spent, wall, cores: self.flags.jobs };
        let Verdict { result, reply, front, .. } = self.engine.check(&self.context, check, front, limits);
        self.note(check);
        let has_reply = match front {
            Front::Streaming(front) => return Ok(Some(front)),
            Front::Idle(front) => {
                self.front = Some(front);
                !reply.is_empty()
            }
            Front::Gone => false,
        };
        match result {
            Ok((Answer::Sat, _)) => {
                self.print(b"sat\n")?;
                if self.context.options.any(&["dump_models"]) {
                    let model =
                        self.front.as_mut().context("Z3 is gone")?.ask("(get-model)", f32::INFINITY).map_err(gone)?;
                    self.print(model.as_bytes())?;
                }
            }
            Ok(_) => self.print(b"unsat\n")?,
            Err(_) if has_reply => reply.split_inclusive('\n').try_for_each(|line| self.print(line.as_bytes()))?,
            Err(stop) => {
                self.reason = Some(if stop == Stop::Timeout { "timeout" } else { "every solver failed" });
                self.print(b"unknown\n")?;
            }
        }
        Ok(None)
    }

    /// Copies the front's replies up to its next mark.
    fn relay(&mut self, front: &mut Pipe, ahead: usize) -> Result<()> {
        loop {
            self.idle(front, ahead)?;
            let mut deadline = front.deadline(f32::INFINITY);
            match front.line(&mut deadline).map_err(gone)? {
                Some(line) => self.print(line)?,
                None => return Ok(()),
            }
        }
    }

    /// What is done before waiting for the front.
    fn idle(&mut self, front: &mut Pipe, ahead: usize) -> Result<()> {
        if !front.has_line() {
            self.out.flush()?;
            if ahead >= NAP.0 && front.trickles() {
                std::thread::sleep(NAP.1);
            }
        }
        Ok(())
    }

    /// Whether the commands that start a script look like one large query.
    fn is_lone_query(&self, commands: &[Command]) -> bool {
        let script = || commands.iter().take_while(|command| command.kind != Kind::Reset);
        let mut costly = script().filter(|command| needs_full_solver(command)).map(|command| command.kind);
        if !self.context.is_blank() || !matches!((costly.next(), costly.next()), (None | Some(Kind::Check), None)) {
            return false;
        }
        let mut context = self.context.clone();
        script()
            .filter(|command| matches!(command.kind, Kind::Option | Kind::Logic))
            .for_each(|command| context.apply(command));
        self.engine.solvers.suits_lean(&context, script().map(|command| command.text.len()).sum())
    }

    /// Sends the front as many commands as it can do by itself. Returns how many were carried out.
    fn stream(&mut self, commands: &[Command]) -> Result<usize> {
        self.front.take_if(|front| front.lean && needs_full_solver(&commands[0]));
        let mut front = self.front()?;
        if !front.lean && self.is_lone_query(commands) {
            front.begin_lean();
        }
        let (mut text, mut incremental, mut count, mut done) = (Vec::new(), self.context.incremental, 0, 0);
        for command in commands {
            if self.is_ours(command, incremental) || front.lean && needs_full_solver(command) {
                break;
            } else if command.is_check() {
                mark(&mut text);
            }
            incremental |= command.is_check() || matches!(command.kind, Kind::Push(_));
            command.write(&mut text);
            count += 1;
            if command.kind == Kind::Reset {
                break;
            }
        }
        if commands[count - 1].kind == Kind::Reset {
            front.end_loading();
            front.lean = false;
        }
        front.request(text);
        loop {
            while let Some(command) = commands[..count].get(done).filter(|command| !command.is_check()) {
                self.note(command);
                done += 1;
            }
            self.relay(&mut front, count - done)?;
            let Some(check) = commands[..count].get(done) else { break };
            done += 1;
            self.idle(&mut front, count - done)?;
            let patience = PATIENCE.min(self.flags.cpu);
            let mut deadline = front.deadline(patience);
            let spent = match front.peek(&mut deadline) {
                Ok(b"unknown\n") if !self.context.options.expect_unknown() => 0.0,
                Ok(_) => {
                    self.note(check);
                    continue;
                }
                Err(Halt::Cpu | Halt::Wall) => patience,
                Err(_) => 0.0,
            };
            match self.race(check, Front::Streaming(front), spent)? {
                Some(same) => front = same,
                None => return Ok(done),
            }
        }
        io::stderr().write_all(&front.process.take_complaints())?;
        self.front = Some(front);
        Ok(count)
    }

    /// Gives Z3 the last of the input: an `exit`, or what is no whole command. Returns whether there was no error.
    pub fn finish(mut self, last: &[u8]) -> Result<bool> {
        let is_exit = crate::script::commands(last).1.is_empty() && !last.is_empty();
        let says_more = if is_exit { self.prints_success() } else { tokens(last).next().is_some() };
        if says_more || self.flags.reports || self.context.options.any(&["stats"]) {
            let mut front = self.front()?;
            front.post(last.to_vec());
            front.close();
            let mut deadline = front.deadline(f32::INFINITY);
            while let Ok(Some(line)) = front.line(&mut deadline) {
                self.print(line)?;
            }
        }
        self.out.flush()?;
        Ok(!self.has_errors)
    }
}
