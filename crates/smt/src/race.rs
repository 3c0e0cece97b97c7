//! One check, in time slices over the lanes that the model expects most of.

use std::path::Path;
use std::sync::atomic::AtomicBool;
use std::time::Instant;

use proofmend_core::Stop;
use proofmend_learn::Forecast;
use proofmend_run::{Halt, side_by_side, thread_cpu};
use proofmend_search::portfolio::{Portfolio, Slice};

use crate::features::{Features, Theory};
use crate::lane::{Lane, Tier};
use crate::model::Model;
use crate::script::{Command, Context, Kind};
use crate::solver::{Answer, Heat, Pipe, Solvers};

/// The first slice of a lane, in seconds.
pub const FIRST_SLICE: f32 = 0.04;
/// About what a new Z3 takes to start, and to read a byte, in seconds.
const LOADING: (f32, f32) = (0.02, 1e-7);
/// Spare cores join in once the check has taken this many seconds.
const JOINING: f32 = 0.1;
/// The most solvers that wait, suspended.
const SUSPENDED: usize = 10;
/// With no limit from the user, other lanes get this many CPU seconds once Z3's own has given up.
const AFTERTHOUGHT: f32 = 5.0;

/// On a query unlike any seen, the other lanes get this many seconds, loading included, and this share of Z3's own.
/// Whatever more they took would lose the queries that Z3 decides near the time limit.
const TASTE: (f32, f32) = (0.25, 0.02);

/// What all checks of a run share.
pub struct Engine {
    pub solvers: Solvers,
    pub model: Model,
    /// The one lane to run, in place of the model's.
    pub only: Option<Lane>,
}

#[derive(Debug, Clone, Copy)]
pub struct Limits {
    /// CPU seconds over all solvers.
    pub cpu: f32,
    pub wall: Option<Instant>,
    pub cores: usize,
}

/// The Z3 that has the client's state, before a check.
pub enum Front {
    Gone,
    Idle(Pipe),
    /// It is at the check already.
    Streaming(Pipe),
}

pub struct Verdict {
    /// The answer and who gave it, or why there is none.
    pub result: Result<(Answer, Lane), Stop>,
    /// What the front printed, unless it is streaming.
    pub reply: String,
    /// The Z3 that goes on. If it is streaming, its next line is the answer.
    pub front: Front,
    /// The solvers' CPU seconds.
    pub seconds: f32,
    pub lanes: u64,
}

struct Race<'a> {
    engine: &'a Engine,
    context: &'a Context,
    check: &'a [u8],
    lanes: &'a [Lane],
    forecast: Forecast,
    /// Whether the other lanes get only a [`TASTE`].
    trusts_stock: bool,
    portfolio: Portfolio,
    heats: Vec<Option<Heat<'a>>>,
    idle: Option<Pipe>,
    /// Z3's own lane once it has given up. Its `unknown` stands if no other lane decides.
    undecided: Option<Heat<'a>>,
    seconds: f32,
    started: u64,
}

impl Engine {
    /// Loads the model in `folder`, or else the built-in one, if the method needs one.
    pub fn with_model(self, folder: Option<&Path>) -> anyhow::Result<Self> {
        Ok(if self.only.is_some() { self } else { Self { model: Model::load(folder)?, ..self } })
    }

    /// Answers a check in the state of `context`.
    pub fn check(&self, context: &Context, check: &Command, front: Front, limits: Limits) -> Verdict {
        let (lanes, forecast, trusts_stock) = match &self.only {
            Some(lane) => (std::slice::from_ref(lane), Forecast::blind(vec![1.0]), false),
            None => {
                let features = Features::of(context.body());
                let forecast = self.model.forecast(&features, context.incremental);
                // On nonlinear arithmetic, other lanes outclass Z3's own in every training family.
                let is_nonlinear = matches!(features.theory(), Theory::NonlinearIntegers | Theory::NonlinearReals);
                let trusts_stock = forecast.is_strange() && !is_nonlinear;
                (self.model.lanes(), forecast, trusts_stock)
            }
        };
        let mut race = Race {
            engine: self,
            context,
            check: check.body(),
            lanes,
            forecast,
            trusts_stock,
            portfolio: Portfolio::new(lanes.len(), FIRST_SLICE),
            heats: lanes.iter().map(|_| None).collect(),
            idle: None,
            undecided: None,
            seconds: 0.0,
            started: 0,
        };
        for (lane, state) in lanes.iter().zip(&mut race.portfolio.lanes) {
            state.closed = match lane {
                Lane::Own(0) => false,
                _ if context.options.are_reproducible() && self.only.is_none() => true,
                Lane::Own(_) => false,
                _ if check.kind == Kind::CheckAssuming => true,
                Lane::Tactics(_) | Lane::Strategy(_) => !context.admits_tactics(),
                _ => !context.is_standard() || lane.tier() == Tier::Cvc5 && self.solvers.cvc5.is_none(),
            };
        }
        match front {
            Front::Gone => {}
            Front::Idle(pipe) => race.idle = Some(pipe),
            Front::Streaming(pipe) => race.heats[0] = Some(Heat::streaming(&self.solvers, context, pipe)),
        }
        race.run(limits)
    }
}

impl<'a> Race<'a> {
    fn run(mut self, mut limits: Limits) -> Verdict {
        let start = thread_cpu();
        let result = loop {
            let left = limits.cpu - self.seconds - (thread_cpu() - start).as_secs_f32();
            if left <= 0.0 || limits.wall.is_some_and(|wall| Instant::now() >= wall) {
                break Err(Stop::Timeout);
            }
            let slices = self.choose(limits);
            if slices.is_empty() {
                break Err(Stop::Exhausted);
            }
            match self.advance(&slices, left, limits.wall) {
                Ok(Some(winner)) => break Ok(winner),
                Ok(None) => {}
                Err(_) => break Err(Stop::Interrupted),
            }
            if let Some(heat) = &self.undecided {
                if self.context.options.expect_unknown() || heat.reply.starts_with("(error") {
                    break Err(Stop::Exhausted);
                } else if limits.cpu.is_infinite() && limits.wall.is_none() {
                    limits.cpu = self.seconds + AFTERTHOUGHT;
                }
            }
        };
        let heat = match result {
            Ok((_, lane)) => self.heats[lane].take(),
            Err(_) => self.undecided.take(),
        };
        let reply = heat.as_ref().map(|heat| heat.reply.clone()).unwrap_or_default();
        let front = match heat.filter(|heat| heat.reusable) {
            Some(mut heat) => {
                heat.pipe.process.suspend(false);
                if heat.is_streaming() { Front::Streaming(heat.pipe) } else { Front::Idle(heat.pipe) }
            }
            None => self.idle.map_or(Front::Gone, Front::Idle),
        };
        let result = result.map(|(answer, lane)| (answer, self.lanes[lane].clone()));
        Verdict { result, reply, front, seconds: self.seconds, lanes: self.started }
    }

    /// The next slices, one for each core in use.
    fn choose(&mut self, limits: Limits) -> Vec<Slice> {
        let loading = LOADING.0 + LOADING.1 * self.context.body().len() as f32;
        let setup = |lane: usize| match self.lanes[lane] {
            _ if self.heats[lane].is_some() => 0.0,
            Lane::Cvc5(_) => 0.0,
            Lane::Sifted(..) => loading,
            _ if self.idle.is_some() => 0.0,
            _ => loading,
        };
        let outlook =
            self.forecast.after(&self.portfolio.lanes.iter().map(|lane| (lane.spent, lane.closed)).collect::<Vec<_>>());
        let mut ranked = self.portfolio.rank(|slice| outlook.rate(slice.lane, slice.from, slice.until), setup);
        let mut cores = if self.seconds < JOINING { 1 } else { limits.cores };
        let stock = self.portfolio.lanes[0];
        if self.trusts_stock
            && !stock.closed
            && loading.max(self.seconds - stock.spent) > TASTE.0 + TASTE.1 * stock.spent
        {
            ranked.sort_by_key(|pair| pair.0.lane != 0);
            // Without a limit on CPU time, spare cores take nothing from Z3.
            cores = if limits.cpu.is_finite() { 1 } else { cores };
        }
        let Some(&(best, _)) = ranked.first() else { return Vec::new() };
        // A slice must be worth the loading that it takes.
        let length = (best.until - best.from).max(setup(best.lane));

        let slices =
            ranked.iter().take(cores).map(|&(slice, _)| Slice { until: slice.from + length, ..slice }).collect();
        self.make_room(ranked[cores.min(ranked.len())..].iter().map(|pair| pair.0.lane));
        slices
    }

    /// Ends for good the least promising of the `waiting` lanes' solvers, until the others fit.
    fn make_room(&mut self, waiting: impl Iterator<Item = usize>) {
        let (mut room, mut count) = (self.engine.solvers.memory, 0);
        for lane in waiting.filter(|&lane| lane > 0) {
            let Some(bytes) = self.heats[lane].as_ref().map(|heat| heat.pipe.process.memory()) else { continue };
            if bytes > room || count == SUSPENDED {
                (self.heats[lane], self.portfolio.lanes[lane].closed) = (None, true);
            } else {
                (room, count) = (room - bytes, count + 1);
            }
        }
    }

    /// Runs slices side by side. Returns the answer and its lane, if one decides.
    fn advance(&mut self, slices: &[Slice], left: f32, wall: Option<Instant>) -> Result<Option<(Answer, usize)>, Halt> {
        let mut running = Vec::new();
        for &slice in slices {
            let heat = self.heats[slice.lane].take().map(Ok).unwrap_or_else(|| {
                self.started += 1;
                Heat::start(&self.engine.solvers, self.context, &self.lanes[slice.lane], self.check, &mut self.idle)
            });
            match heat {
                Ok(heat) => running.push((slice, heat)),
                Err(_) => self.portfolio.failed(slice, 0.0, true),
            }
        }
        let (over, share) = (AtomicBool::new(false), left / slices.len() as f32);
        let run = |(slice, mut heat): (Slice, Heat<'a>)| {
            let answer = heat.race(slice.until, share, &over, || wall.is_some_and(|wall| Instant::now() >= wall));
            (slice, heat, answer)
        };
        let ran =
            if running.len() == 1 { vec![run(running.remove(0))] } else { side_by_side(running.len(), running, run) };
        let mut winner = None;
        for (slice, mut heat, answer) in ran {
            self.seconds += heat.pay();
            let answer = answer?;
            self.portfolio.failed(slice, heat.elapsed() - slice.from, answer.is_some());
            match answer {
                None => self.heats[slice.lane] = Some(heat),
                Some(answer) if self.lanes[slice.lane].settles(answer) => {
                    (self.heats[slice.lane], winner) = (Some(heat), Some((answer, slice.lane)));
                }
                Some(Answer::Unknown) if slice.lane == 0 && heat.reusable => {
                    heat.pipe.process.suspend(true);
                    self.undecided = Some(heat);
                }
                // A Z3 with other seeds must not pass for the stock one.
                Some(_) if heat.reusable && matches!(self.lanes[slice.lane], Lane::Tactics(_)) => {
                    self.idle = Some(heat.pipe)
                }
                Some(_) => {}
            }
        }
        Ok(winner)
    }
}
