//! One lane at work on one check.

use std::sync::atomic::{AtomicBool, Ordering};

use proofmend_run::Halt;
use serde::{Deserialize, Serialize};

use super::{Pipe, Solvers};
use crate::lane::Lane;
use crate::script::{Command, Context, Kind, Token, commands, tokens};
use crate::sift::sift;

/// How often a running solver is asked whether it is still needed, in its own seconds.
const GLANCE: f32 = 0.02;
/// A solver is given up if it gets less than that in so many waits of about two seconds each.
const STALLS: usize = 15;

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize)]
pub enum Answer {
    /// With a model that satisfies the assertions, as far as they have no quantifier.
    Sat,
    Unsat,
    /// It gave up, failed or crashed.
    Unknown,
    /// It said `sat` with a model that does not.
    Invalid,
}

impl Answer {
    pub fn decides(self) -> bool {
        matches!(self, Self::Sat | Self::Unsat)
    }

    fn of(reply: &str) -> Self {
        match reply.lines().find(|line| ["sat", "unsat", "unknown"].contains(line)) {
            Some("sat") if reply.contains("an invalid model was generated") => Self::Invalid,
            Some("sat") => Self::Sat,
            Some("unsat") => Self::Unsat,
            _ => Self::Unknown,
        }
    }
}

#[derive(Debug, Clone, Copy, PartialEq)]
enum Stage {
    /// Z3 reads the context, which is not the lane's time.
    Loading,
    Checking,
    /// Z3 is at the client's own command, and goes on to the next ones by itself. Its output is not taken.
    Streaming,
    /// Another solver is at work.
    Abroad,
    /// Z3 checks the values that the other solver found.
    Confirming,
}

pub struct Heat<'a> {
    solvers: &'a Solvers,
    context: &'a Context,
    pub pipe: Pipe,
    stage: Stage,
    /// The pipe's clock where the lane's time starts, and where it was last read.
    start: f32,
    read: f32,
    /// The CPU seconds that nobody has been charged yet.
    unpaid: f32,
    /// Whether the pipe is a Z3 in the state of the context, which can take more commands once it has answered.
    pub reusable: bool,
    /// Whether it has only some of the assertions, so that a model means nothing.
    sifted: bool,
    /// What the solver printed.
    pub reply: String,
}

impl<'a> Heat<'a> {
    fn new(solvers: &'a Solvers, context: &'a Context, (mut pipe, is_new): (Pipe, bool), stage: Stage) -> Self {
        let start = if is_new { 0.0 } else { pipe.cpu() };
        let reusable = stage != Stage::Abroad;
        Self {
            solvers,
            context,
            pipe,
            stage,
            start,
            read: start,
            unpaid: 0.0,
            reusable,
            sifted: false,
            reply: String::new(),
        }
    }

    /// Starts a lane in place of `check`. A lane of Z3's takes the `idle` one, which is in the state of the context.
    pub fn start(
        solvers: &'a Solvers,
        context: &'a Context,
        lane: &Lane,
        check: &[u8],
        idle: &mut Option<Pipe>,
    ) -> Result<Self, Halt> {
        let Lane::Sifted(keep, inner) = lane else {
            return Self::start_on(solvers, context, context, lane, check, idle);
        };
        let part = sift(context, *keep).ok_or(Halt::Ended("there is nothing to drop".into()))?;
        Ok(Self { reusable: false, sifted: true, ..Self::start_on(solvers, context, &part, inner, check, &mut None)? })
    }

    fn start_on(
        solvers: &'a Solvers,
        context: &'a Context,
        part: &Context,
        lane: &Lane,
        check: &[u8],
        idle: &mut Option<Pipe>,
    ) -> Result<Self, Halt> {
        if let Lane::Cvc5(flags) = lane {
            return Ok(Self::new(solvers, context, (solvers.start_cvc5(flags, part)?, true), Stage::Abroad));
        }
        let is_first = !part.incremental && commands(check).0.iter().all(|check| check.kind == Kind::Check);
        let stock = part.stock_tactic().filter(|_| *lane == Lane::STOCK && is_first && part.admits_lean());
        let tactic = lane.tactic();
        let once = tactic.is_some() || stock.is_some();
        let (mut pipe, is_new) = match idle.take_if(|pipe| once || !pipe.lean) {
            Some(pipe) => (pipe, false),
            None => (solvers.load(part, once)?, true),
        };
        // A lean Z3's own check would use the stand-in solver, which gives wrong answers on arrays.
        let command = match (tactic.as_deref().or(stock.filter(|_| pipe.lean)), lane) {
            (Some(tactic), _) => format!("(check-sat-using {tactic})").into_bytes(),
            (_, Lane::Own(seed @ 1..)) => {
                let seeds = ["smt.random_seed", "sat.random_seed", "nlsat.seed"]
                    .map(|name| format!("(set-option :{name} {seed})"));
                [seeds.concat().as_bytes(), check].concat()
            }
            _ => check.to_vec(),
        };
        pipe.end_loading();
        pipe.request(Vec::new());
        let mut heat = Self::new(solvers, context, (pipe, is_new), Stage::Loading);
        heat.pipe.request(heat.validating(&command));
        Ok(heat)
    }

    /// Takes over a Z3 that is at a check of the client's.
    pub fn streaming(solvers: &'a Solvers, context: &'a Context, pipe: Pipe) -> Self {
        Self::new(solvers, context, (pipe, false), Stage::Streaming)
    }

    pub fn is_streaming(&self) -> bool {
        self.stage == Stage::Streaming
    }

    /// A check whose model Z3 evaluates the assertions in.
    fn validating(&self, check: &[u8]) -> Vec<u8> {
        let before = self.context.options.any(&["model_validate"]);
        [b"(set-option :model_validate true)", check, format!("(set-option :model_validate {before})").as_bytes()]
            .concat()
    }

    /// The lane's own seconds.
    pub fn elapsed(&self) -> f32 {
        if self.stage == Stage::Loading { 0.0 } else { self.read - self.start }
    }

    fn read_clock(&mut self) {
        let now = self.pipe.cpu();
        (self.unpaid, self.read) = (self.unpaid + now - self.read, now);
    }

    /// The CPU seconds used since the last call.
    pub fn pay(&mut self) -> f32 {
        std::mem::take(&mut self.unpaid)
    }

    /// Goes on until it answers, the lane has had `until` seconds, `most` more are used, or it is `needless`.
    /// Then it is suspended, unless it has answered. Fails only on Ctrl-C.
    pub fn advance(&mut self, until: f32, most: f32, needless: impl Fn() -> bool) -> Result<Option<Answer>, Halt> {
        self.pipe.process.suspend(false);
        let mut stalls = 0;
        loop {
            let left = (until - self.elapsed()).min(most - self.unpaid);
            if left <= 0.0 || needless() {
                self.pipe.process.suspend(true);
                return Ok(None);
            }
            let step = self.step(left.min(GLANCE));
            self.read_clock();
            match step {
                Ok(Some(answer)) => {
                    return Ok(Some(if self.sifted && answer != Answer::Unsat { Answer::Unknown } else { answer }));
                }
                Ok(None) | Err(Halt::Cpu) => stalls = 0,
                Err(Halt::Wall) if stalls < STALLS => stalls += 1,
                Err(Halt::Interrupted) => return Err(Halt::Interrupted),
                Err(halt) => {
                    (self.reusable, self.reply) = (false, halt.to_string());
                    return Ok(Some(Answer::Unknown));
                }
            }
        }
    }

    /// Like [`Heat::advance`], and tells the others of a race when it has decided.
    pub fn race(
        &mut self,
        until: f32,
        most: f32,
        over: &AtomicBool,
        is_late: impl Fn() -> bool,
    ) -> Result<Option<Answer>, Halt> {
        let answer = self.advance(until, most, || over.load(Ordering::Relaxed) || is_late())?;
        over.fetch_or(answer.is_some_and(Answer::decides), Ordering::Relaxed);
        Ok(answer)
    }

    fn step(&mut self, seconds: f32) -> Result<Option<Answer>, Halt> {
        let mut deadline = self.pipe.deadline(seconds);
        match self.stage {
            Stage::Streaming => {
                self.reply = String::from_utf8_lossy(self.pipe.peek(&mut deadline)?).into_owned();
                Ok(Some(Answer::of(&self.reply)))
            }
            Stage::Loading => {
                self.pipe.reply(&mut deadline)?;
                (self.stage, self.start) = (Stage::Checking, self.pipe.cpu());
                Ok(None)
            }
            Stage::Checking => {
                self.reply = self.pipe.reply(&mut deadline)?;
                Ok(Some(Answer::of(&self.reply)))
            }
            Stage::Abroad => match self.pipe.reply(&mut deadline) {
                Err(Halt::Ended(_)) => self.come_home(),
                unfinished => unfinished.map(|_| None),
            },
            Stage::Confirming => {
                // Values that Z3 rejects show nothing of the assertions themselves.
                self.reply = self.pipe.reply(&mut deadline)?;
                self.reusable = Answer::of(&self.reply) == Answer::Sat;
                Ok(Some(if self.reusable { Answer::Sat } else { Answer::Unknown }))
            }
        }
    }

    /// The other solver has ended. Its `sat` counts once Z3 has a model with the same values, which the client then sees.
    fn come_home(&mut self) -> Result<Option<Answer>, Halt> {
        let said = self.pipe.last_words();
        let Some(model) = said.strip_prefix("sat\n").filter(|_| !self.sifted) else {
            self.reply = "unsat\n".into();
            return Ok(Some(if said.starts_with("unsat\n") { Answer::Unsat } else { Answer::Unknown }));
        };
        self.read_clock();
        let elapsed = self.elapsed();
        let mut pipe = self.solvers.load(self.context, false)?;
        let check = format!("(check-sat-assuming ((and true {})))", equations(model));
        pipe.request(self.validating(check.as_bytes()));
        (self.pipe, self.stage, self.start, self.read) = (pipe, Stage::Confirming, -elapsed, 0.0);
        Ok(None)
    }
}

/// One equation for each constant of a model whose value is a plain Boolean or number.
fn equations(model: &str) -> String {
    let definitions = commands(model.trim_start().trim_start_matches('(').trim_start_matches("model").as_bytes()).0;
    let equation = |definition: &Command| {
        let text = String::from_utf8_lossy(definition.body());
        let (name, rest) = text.strip_prefix("(define-fun ")?.strip_suffix(')')?.split_once(" () ")?;
        let value = rest.split_once(if rest.starts_with("(_ BitVec") { ") " } else { " " })?.1;
        let is_plain = |token| match token {
            Token::Atom(word) => matches!(word, [b'0'..=b'9' | b'#', ..] | b"-" | b"/" | b"true" | b"false"),
            _ => true,
        };
        (tokens(value.as_bytes()).all(is_plain) && !name.contains('\n')).then(|| format!("(= {name} {value})"))
    };
    definitions.iter().filter_map(equation).collect()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_whole_word_with_a_valid_model_decides() {
        assert_eq!(Answer::of("sat\n(error \"line 3 column 9: an invalid model was generated\")\n"), Answer::Invalid);
        assert_eq!(Answer::of("(error \"tactic failed: unsat\")\nunknown\n"), Answer::Unknown);
        assert_eq!(Answer::of("unsatisfied\n"), Answer::Unknown);
        assert_eq!(Answer::of("unsat\n"), Answer::Unsat);
    }

    #[test]
    fn only_plain_values_are_taken_from_another_solver() {
        let model = "(\n(define-fun x () Real (/ (- 1) 2))\n(define-fun f ((a Int)) Int 0)\n(define-fun u () U (as @u U))\n\
                     (define-fun |b c| () (_ BitVec 2) #b01)\n(define-fun a () (Array Int Int) ((as const (Array Int Int)) 0))\n)";
        assert_eq!(equations(model), "(= x (/ (- 1) 2))(= |b c| #b01)");
    }
}
