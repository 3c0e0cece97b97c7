//! Merges the sources of candidates into one distribution.

use proofmend_core::Shape;
use proofmend_learn::{Chooser, Odds, best};
use rustc_hash::FxHashMap;

use super::adapt::adapt;
use super::critic::{Scene, Source, Traits};
use super::deciders::{self, Theories};
use super::goal::Goal;
use super::question::{Argument, Inquiry};
use super::stem::Stem;
use super::{Knowledge, idioms, key, phrase};
use crate::lexer;
use crate::method::Setup;

/// The most candidates for one goal.
const CANDIDATES: usize = 160;
/// Tuned: the weight of each source.
const PREDICTOR: f32 = 0.7;
const NEIGHBOURS: f32 = 0.5;
const SEQUEL: f32 = 0.8;
const FINISHERS: f32 = 0.15;
const DECIDERS: f32 = 0.5;
const DECIDERS_WITH_LEMMAS: f32 = 0.35;
/// Tuned: the share of the neighbours' weight that is spread evenly among them.
const EVEN_SHARE: f32 = 0.15;
/// Tuned: people write one of many tactics that would do, so their odds are raised to this power.
const FLATTEN: f32 = 0.85;
/// Tactics that give a goal up, move it away, or close it in a way that only `Qed` would refuse.
const FORBIDDEN: &[&str] =
    &["admit", "give_up", "shelve", "fix", "cofix", "cycle", "swap", "revgoals", "exact_no_check", "native_compute"];

/// What holds for all goals of one search.
#[derive(Debug, Clone)]
pub struct Brief {
    /// The name of what is being proved.
    pub theorem: String,
    /// The tactics of a script that no longer checks.
    pub hints: Vec<String>,
    /// Lemmas that the user wants tried.
    pub prefer: Vec<String>,
    /// Which parts are on.
    pub setup: Setup,
    /// The settings of the paper's searches.
    pub shape: Shape,
}

impl Brief {
    /// A brief with no hint and no preferred lemma.
    pub fn new(theorem: &str, setup: Setup, shape: Shape) -> Self {
        Self { theorem: theorem.into(), hints: Vec::new(), prefer: Vec::new(), setup, shape }
    }
}

/// Where a tactic was taken from, so that its sequel can be tried on the goals that it leaves.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Trail {
    /// A step of a memory.
    Step(usize, usize),
    /// A tactic of the old script.
    Hint(usize),
}

/// The step that led to a goal.
#[derive(Debug, Clone, Copy, Default)]
pub struct Arrival {
    /// What it did first.
    pub stem: Option<Stem>,
    /// Where it was taken from.
    pub trail: Option<Trail>,
    /// Its [`Traits::skeleton`].
    pub skeleton: u32,
    /// How many steps lead from the root to the goal.
    pub depth: usize,
}

impl Arrival {
    /// The arrival at the goals that a candidate leaves of this one.
    pub fn after(self, Candidate { tactic, trail, traits, .. }: &Candidate) -> Self {
        let stem = super::label(tactic).map(|label| label.stem);
        Self { stem, trail: trail.map(|trail| trail.0), skeleton: traits.skeleton, depth: self.depth + 1 }
    }
}

/// All that is made of a goal.
pub struct Proposal {
    /// The candidates with their likelihoods, the likeliest first.
    pub candidates: Vec<(f32, Candidate)>,
    /// The theories that it speaks of.
    pub theories: Theories,
    /// What the critic knows of it.
    pub scene: Scene,
}

/// A tactic to try.
#[derive(Debug, Clone, Default)]
pub struct Candidate {
    /// Its text.
    pub tactic: String,
    /// Whether it counts only if it leaves no goal.
    pub closer: bool,
    /// Where it was taken from, and the likelihood that this gave it.
    pub trail: Option<(Trail, f32)>,
    /// What the critic knows of it.
    pub traits: Traits,
}

fn is_forbidden(tactic: &str) -> bool {
    tactic.len() > 600 || lexer::names(tactic).any(|name| FORBIDDEN.contains(&name))
}

#[derive(Default)]
struct Tally {
    candidates: FxHashMap<String, Candidate>,
    /// Who is adding.
    source: Source,
}

impl Tally {
    fn add(&mut self, likelihood: f32, tactic: String) -> &mut Candidate {
        let candidate = self.candidates.entry(tactic).or_default();
        candidate.traits.shares[self.source as usize] += likelihood;
        candidate
    }

    /// Adds a tactic that a person wrote, and with less weight each link of its chain.
    fn add_written(&mut self, likelihood: f32, tactic: String, trail: Trail) {
        if is_forbidden(&tactic) {
            return;
        }
        let links = lexer::split_outside(&tactic, ";");
        for (number, link) in links.iter().enumerate().filter(|(_, link)| links.len() > 1 && !link.starts_with('[')) {
            self.add(likelihood * if number == 0 { 0.3 } else { 0.1 }, (*link).to_owned());
        }
        let candidate = self.add(likelihood, tactic);
        if candidate.trail.is_none_or(|(_, other)| other < likelihood) {
            candidate.trail = Some((trail, likelihood));
        }
    }

    fn add_step(&mut self, likelihood: f32, place: (usize, usize), inquiry: &Inquiry, brief: &Brief) {
        let remembered = inquiry.remembered(place);
        let versions = adapt(remembered, inquiry.goal, &brief.theorem, inquiry.knowledge);
        let count = versions.iter().flatten().count() as f32;
        for tactic in versions.into_iter().flatten() {
            self.add_written(likelihood / count, tactic, Trail::Step(place.0, place.1));
        }
    }

    fn add_neighbours(&mut self, inquiry: &Inquiry, brief: &Brief, trail: Option<Trail>) {
        let similarity = |(memory, step): (usize, usize)| inquiry.similarities[memory][step];
        let trust = NEIGHBOURS * (0.3 + inquiry.nearest());
        self.source = Source::Neighbour;
        for neighbour in &inquiry.neighbours {
            let weight = (1.0 - EVEN_SHARE) * neighbour.weight + EVEN_SHARE / inquiry.neighbours.len() as f32;
            self.add_step(trust * weight, neighbour.place, inquiry, brief);
        }
        self.source = Source::Finisher;
        for (share, tactic) in inquiry.knowledge.memories.iter().flat_map(|memory| &memory.finishers) {
            if !is_forbidden(tactic) {
                self.add(FINISHERS * share.sqrt(), tactic.clone());
            }
        }
        // A whole script is followed step by step. Where it branches, the goal tells which is next.
        if let Some(Trail::Step(memory, step)) = trail.filter(|_| brief.setup.scripts) {
            self.source = Source::Sequel;
            let sequel = inquiry.knowledge.memories[memory].sequel(step);
            let fits = sequel.map(|next| (similarity((memory, next)) + if next == step + 1 { 0.1 } else { 0.0 }, next));
            for ((fit, next), share) in best(fits, 3).into_iter().zip([1.0, 0.4, 0.2]) {
                self.add_step(SEQUEL * share * (0.3 + fit), (memory, next), inquiry, brief);
            }
        }
    }

    fn add_hints(&mut self, hints: &[String], trail: Option<Trail>) {
        let next = if let Some(Trail::Hint(last)) = trail { last + 1 } else { 0 };
        for (number, hint) in hints.iter().enumerate().skip(next.saturating_sub(20)).take(60) {
            let likelihood = number.checked_sub(next).map_or(0.0, |ahead| 0.4 / (1 + ahead) as f32) + 0.02;
            self.add_written(likelihood, hint.clone(), Trail::Hint(number));
        }
    }

    /// Returns the lemmas, the likeliest first.
    fn add_predictions<'k>(&mut self, inquiry: &Inquiry<'k>, chooser: &Chooser, theories: Theories) -> Vec<&'k str> {
        let mut odds = chooser.odds(&inquiry.question);
        if !inquiry.brief.setup.ranked_premises {
            unrank_lemmas(inquiry, &mut odds);
        }
        self.source = Source::Predictor;
        let mut lemmas = vec![0.0; inquiry.arguments.len()];
        for (chance, answer) in &mut odds {
            if let Some(number) = answer.argument
                && let Argument::Lemma(rule) = inquiry.arguments[number]
            {
                *chance *= if inquiry.knowledge.admitted.contains(&key(&rule.name)) { 0.2 } else { 1.0 };
                lemmas[number] += if answer.action == Stem::Apply as usize { *chance } else { 0.0 };
            }
        }
        let likeliest = best(odds, CANDIDATES * 3 / 4);
        let total: f32 = likeliest.iter().map(|(chance, _)| chance.powf(FLATTEN)).sum();
        for (chance, answer) in likeliest {
            let stem = Stem::ALL[answer.action];
            let phrases = match answer.argument {
                Some(argument) => phrase::applied(inquiry, stem, inquiry.arguments[argument]),
                None => phrase::bare(inquiry, stem, theories),
            };
            for (share, tactic) in phrases {
                self.add(PREDICTOR * share * chance.powf(FLATTEN) / total, tactic);
            }
        }
        let named = lemmas.into_iter().zip(&inquiry.arguments).filter_map(|(chance, argument)| match argument {
            Argument::Lemma(rule) => Some((chance, &*rule.name)),
            _ => None,
        });
        best(named, 16).into_iter().map(|(_, name)| name).collect()
    }

    /// Adds all but the predictor's tactics. `lemmas` are its likeliest.
    fn add_others(&mut self, inquiry: &Inquiry, trail: Option<Trail>, theories: Theories, lemmas: &[&str]) {
        let (goal, brief) = (inquiry.goal, inquiry.brief);
        if brief.setup.neighbours {
            self.add_neighbours(inquiry, brief, trail);
        }
        self.source = Source::Hint;
        self.add_hints(&brief.hints, trail);
        for name in &brief.prefer {
            for tactic in ["eapply", "rewrite", "rewrite <-", "eauto using"] {
                self.add(0.1 / (brief.prefer.len() as f32).sqrt(), format!("{tactic} {name}"));
            }
        }
        self.source = Source::Shape;
        for (likelihood, tactic) in deciders::closers(goal, theories) {
            self.add(DECIDERS * likelihood, tactic.into()).closer = true;
        }
        for (likelihood, depth, count) in [(0.04, 4, 4), (0.03, 3, 16)].into_iter().filter(|_| !lemmas.is_empty()) {
            let names: Vec<&str> =
                brief.prefer.iter().map(String::as_str).chain(lemmas.iter().copied()).take(count).collect();
            self.add(DECIDERS_WITH_LEMMAS * likelihood, format!("eauto {depth} using {}", names.join(", "))).closer =
                true;
        }
        let idioms = if brief.setup.idioms { idioms::idioms(inquiry) } else { Vec::new() };
        for (likelihood, tactic) in deciders::simplifications(goal).into_iter().chain(idioms) {
            self.add(likelihood, tactic);
        }
    }
}

/// Whether the shape of the conclusion rules out a tactic's first word.
fn is_hopeless(tactic: &str, goal: &Goal) -> bool {
    let mut words = lexer::tokens(tactic).map(|token| token.1);
    match (words.next().unwrap_or_default(), words.next()) {
        ("intros", Some(";")) => false,
        ("intros" | "intro", _) | ("repeat", Some("intro")) => goal.is_surely_not(&["forall", "->", "not"]),
        ("exists" | "eexists", _) => goal.is_surely_not(&["ex", "forall", "->"]),
        ("left" | "right", _) => goal.is_surely_not(&["or", "sumbool", "forall", "->"]),
        ("split", _) => goal.is_surely_not(&["and", "iff", "forall", "->"]),
        _ => false,
    }
}

/// Shares out what each stem gives to lemmas by the order of premise selection alone.
fn unrank_lemmas(inquiry: &Inquiry, odds: &mut Odds) {
    let Some(first) = inquiry.arguments.iter().position(|argument| matches!(argument, Argument::Lemma(_))) else {
        return;
    };
    let weight = |argument: usize| 1.0 / (1 + argument - first) as f32;
    let (mut totals, weights) = ([0.0; Stem::ALL.len()], (first..inquiry.arguments.len()).map(weight).sum::<f32>());
    let on_lemmas = odds.iter_mut().filter(|(_, answer)| answer.argument >= Some(first));
    for (chance, answer) in on_lemmas.inspect(|(chance, answer)| totals[answer.action] += chance).collect::<Vec<_>>() {
        *chance = totals[answer.action] * answer.argument.map_or(0.0, weight) / weights;
    }
}

/// Looks a goal up, and asks the sources.
pub fn propose(goal: &Goal, arrival: Arrival, knowledge: &Knowledge, brief: &Brief, chooser: &Chooser) -> Proposal {
    let (inquiry, theories) = (Inquiry::new(goal, knowledge, brief, arrival.stem), Theories::of(goal));
    let mut tally = Tally::default();
    let lemmas = if brief.setup.predictor { tally.add_predictions(&inquiry, chooser, theories) } else { Vec::new() };
    if brief.setup.order.is_none() {
        tally.add_others(&inquiry, arrival.trail, theories, &lemmas);
    }
    let all = tally.candidates.into_iter().filter(|(tactic, _)| !is_hopeless(tactic, goal));
    let all = all.map(|(tactic, rest)| (rest.traits.likelihood(), Candidate { tactic, ..rest }));
    let mut candidates = best(all, CANDIDATES);
    for (rank, (_, Candidate { tactic, traits, .. })) in candidates.iter_mut().enumerate() {
        traits.read(tactic, rank, goal, knowledge);
    }
    Proposal { scene: Scene::new(&inquiry, arrival, &candidates), candidates, theories }
}
