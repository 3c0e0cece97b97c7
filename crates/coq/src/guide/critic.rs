//! What the critic is asked. It learns from the search's own runs, and corrects three guesses:
//! that a candidate starts a proof of its goal, that it does so given the goals which it left, and
//! that a goal will be proved at all.
//!
//! No feature holds the name of a lemma or a hypothesis, so all carry over to other projects.

use proofmend_learn::{Feature, Valuer, sigmoid};
use rustc_hash::FxHashSet;
use serde::{Deserialize, Serialize};

use super::goal::Goal;
use super::propose::{Arrival, Candidate};
use super::question::{Inquiry, bucket};
use super::term::{EVAR, MATCH, Sub, Term, known, mix};
use super::{Knowledge, key};
use crate::lexer;

/// The logit of the share of opened goals that get proved, roughly.
const PROVED_LOGIT: f32 = -3.0;
/// The words inside a tactic that are no arguments.
const KEYWORDS: &[&str] = &["in", "as", "with", "using", "by", "eqn", "dependent", "proof", "auto", "eauto", "lia"];

/// Who proposed a candidate.
#[derive(Debug, Clone, Copy, Default)]
pub enum Source {
    /// The broken proof, or the user.
    #[default]
    Hint,
    /// A step with a similar goal.
    Neighbour,
    /// The step after the one that led here.
    Sequel,
    /// A tactic that often ends the project's proofs.
    Finisher,
    /// The predictor.
    Predictor,
    /// The goal's shape.
    Shape,
}

/// What the critic knows of a candidate.
#[derive(Debug, Clone, Copy, Default)]
pub struct Traits {
    /// The likelihood that each [`Source`] gave it.
    pub shares: [f32; 6],
    /// Its text with each argument replaced by its kind.
    pub skeleton: u32,
    /// The first words of its first and its last link.
    ends: [u32; 2],
    /// The kind of its first argument.
    argument: u32,
    links: u32,
    rank: u32,
}

impl Traits {
    /// Reads a tactic, which is at this place in the order of likelihood.
    pub fn read(&mut self, tactic: &str, rank: usize, goal: &Goal, knowledge: &Knowledge) {
        let mut starts_link = true;
        for (_, token) in lexer::tokens(tactic) {
            let word = key(token);
            let kind = if starts_link || !lexer::is_name(token) || KEYWORDS.contains(&token) {
                word
            } else {
                let age = goal.hypotheses.iter().rev().position(|rule| *rule.name == *token);
                let kind = match age {
                    Some(_) => 1 + u32::from(token.starts_with("IH")),
                    None if knowledge.local.has(word) => 3,
                    None => 4 + u32::from(knowledge.library.has(word)),
                };
                if self.argument == 0 {
                    self.argument = mix(kind, age.map_or(0, bucket));
                }
                kind
            };
            if starts_link {
                (self.ends, self.links) = ([if self.links == 0 { word } else { self.ends[0] }, word], self.links + 1);
            }
            (self.skeleton, starts_link) = (mix(self.skeleton, kind), token == ";");
        }
        self.rank = bucket(rank);
    }

    /// What the sources give it together.
    pub fn likelihood(&self) -> f32 {
        self.shares.iter().sum::<f32>().min(0.95)
    }
}

/// One question with the guess that it corrects, as a logit.
#[derive(Debug, Clone, Serialize, Deserialize)]
pub struct Query {
    /// The critic's input.
    pub features: Box<[Feature]>,
    /// The guess.
    pub prior: f32,
}

impl Query {
    /// Values count by their place in the list, and lists by their `topic`.
    fn new(topic: u32, prior: f32, listed: impl Iterator<Item = u32>, loose: &[u32]) -> Self {
        let hashes = listed.zip(1..).map(|(value, place)| mix(place, value)).chain(loose.iter().copied());
        Self { features: hashes.map(|hash| Feature::new(mix(topic, hash))).collect(), prior }
    }

    /// By how much the critic would raise the logit.
    pub fn correction(&self, critic: &Valuer) -> f32 {
        critic.score(&*self.features)
    }

    /// The likelihood, with this share of the correction.
    pub fn likelihood(&self, critic: &Valuer, trust: f32, bias: f32) -> f32 {
        sigmoid(self.prior + trust * self.correction(critic) + bias).max(1e-6)
    }
}

fn logit(chance: f32) -> f32 {
    let chance = chance.clamp(1e-6, 0.95);
    (chance / (1.0 - chance)).ln()
}

/// 0 for nothing, and then one grade for each halving.
fn grade(chance: f32) -> u32 {
    if chance > 0.0 { 1 + (-chance.log2()).clamp(0.0, 12.0) as u32 } else { 0 }
}

fn heads(term: Sub) -> FxHashSet<u32> {
    term.all().map(Sub::head).collect()
}

/// How the two sides of a relation differ. With other variables on each, it is seldom true.
fn imbalance(term: Sub) -> u32 {
    term.sides().map_or(0, |(left, right)| {
        let leaves = |side: Sub| side.all().filter(|sub| sub.arity() == 0).map(Sub::head).collect::<FxHashSet<_>>();
        let apart = leaves(left).symmetric_difference(&leaves(right)).count().min(3) as u32;
        let differing = left.children().zip(right.children()).filter(|&(a, b)| !a.equals(b)).count().min(2) as u32;
        1 + apart + 4 * if left.head() == right.head() { 1 + differing } else { 0 }
    })
}

/// What the critic knows of a goal.
pub struct Scene {
    /// The previous step's skeleton, the head of the conclusion, and more of the kind.
    situation: [u32; 10],
    conclusion: Term,
    /// The heads in the newer hypotheses.
    context: FxHashSet<u32>,
    /// Whether it will be proved, should its first batch fail.
    pub prospect: Query,
}

impl Scene {
    /// Describes a goal whose candidates are known, the likeliest first.
    pub fn new(inquiry: &Inquiry, arrival: Arrival, candidates: &[(f32, Candidate)]) -> Self {
        let (goal, root, target) = (inquiry.goal, inquiry.goal.conclusion.root(), inquiry.goal.target());
        let has = |head| u32::from(root.all().any(|term| term.head() == head));
        let nearest = (10.0 * inquiry.nearest()) as u32;
        let situation = [
            arrival.skeleton,
            goal.shape(target),
            arrival.stem.map_or(99, |stem| stem as u32),
            bucket(arrival.depth),
            bucket(root.size()),
            bucket(root.binders().count()),
            has(EVAR) + 2 * has(MATCH),
            nearest,
            arrival.trail.is_some().into(),
            imbalance(target),
        ];
        let facts = || goal.recent(12).map(|(_, kind)| kind).filter(|kind| kind.arity() > 0);
        let context: FxHashSet<u32> = facts().flat_map(Sub::all).map(Sub::head).collect();
        let variables = || target.all().filter(|&term| goal.is_variable(term) && term.level().is_none());
        let unconstrained = variables().filter(|term| !context.contains(&term.head())).count();
        let of_source = |source: usize| candidates.iter().map(|(_, one)| one.traits.shares[source]).fold(0.0, f32::max);
        let top = |rank: usize| candidates.get(rank).map_or(0, |(chance, one)| mix(grade(*chance), one.traits.ends[0]));
        let further = [
            mix(goal.shape(target), imbalance(target)),
            mix(goal.shape(target), bucket(unconstrained)),
            mix(bucket(unconstrained), bucket(variables().count())),
            target.children().fold(goal.shape(target), |all, child| mix(all, goal.is_variable(child).into())),
            bucket(facts().count()),
            bucket(facts().filter(|kind| kind.body().head() == target.head()).count()),
            goal.recent(12).any(|(rule, _)| rule.name.starts_with("IH")).into(),
            facts().any(|kind| kind.head() == known("not") && kind.first().equals(target)).into(),
            facts().next().map_or(0, Sub::head),
            mix(nearest, bucket(arrival.depth)),
            top(0),
            top(1),
        ];
        let listed = situation.into_iter().chain(further).chain((1..6).map(|source| grade(of_source(source))));
        Self {
            situation,
            conclusion: goal.conclusion.clone(),
            context,
            prospect: Query::new(1, PROVED_LOGIT, listed, &[]),
        }
    }

    fn describe(&self, candidate: &Candidate) -> impl Iterator<Item = u32> {
        let (Traits { shares, skeleton, ends: [first, last], argument, links, rank }, [previous, head, stem, ..]) =
            (candidate.traits, self.situation);
        let own = [
            mix(skeleton, candidate.closer.into()),
            first,
            mix(last, links.min(4)),
            mix(first, argument),
            rank,
            grade(candidate.traits.likelihood()),
            mix(skeleton, head),
            mix(first, head),
            mix(first, stem),
            mix(skeleton, previous),
            mix(first, self.situation[6]),
            mix(first, self.situation[9]),
            shares.iter().fold(0, |sources, &share| 2 * sources + u32::from(share > 0.0)),
        ];
        self.situation.into_iter().chain(own).chain(shares.map(grade))
    }

    /// Whether a candidate starts a proof of the goal, if that has one.
    pub fn promise(&self, candidate: &Candidate) -> Query {
        Query::new(2, logit(candidate.traits.likelihood()), self.describe(candidate), &[])
    }

    /// The same, once it has run and left `open` conclusions beside `closed` ones. `applicability`
    /// is the share of such tactics that run.
    pub fn outcome(&self, candidate: &Candidate, applicability: f32, open: &[&str], closed: usize) -> Query {
        let (before, first) = (self.conclusion.root(), candidate.traits.ends[0]);
        let (old, mut loose, mut size) = (heads(before), Vec::new(), 0);
        let change = |size: usize| (3.0 * (size as f32 / before.size() as f32).log2()).clamp(-9.0, 9.0).round() as i32;
        for conclusion in open.iter().take(4).map(|text| Term::parse(text)) {
            let (after, new) = (conclusion.root(), heads(conclusion.root()));
            let novel = new.difference(&old).filter(|head| !self.context.contains(head)).count();
            let evars = after.all().filter(|term| term.head() == EVAR).count();
            let values = [
                mix(first, after.equals(before).into()),
                mix(first, change(after.size()) as u32),
                mix(first, bucket(novel)),
                mix(first, bucket(old.difference(&new).count())),
                mix(first, mix(imbalance(before.body()), imbalance(after.body()))),
                mix(first, (after.body().head() == before.body().head()).into()),
                mix(first, bucket(evars)),
                mix(after.body().head(), imbalance(after.body())),
                mix(bucket(after.size()), bucket(novel)),
                (10 * new.intersection(&self.context).count() / new.len().max(1)) as u32,
                mix(old.contains(&MATCH).into(), new.contains(&MATCH).into()),
            ];
            loose.extend(values.into_iter().zip(100..).map(|(value, place)| mix(place, value)));
            size += after.size();
        }
        loose.sort_unstable();
        loose.dedup();
        let counts = mix(bucket(open.len()), bucket(closed));
        let listed = self.describe(candidate).chain([counts, mix(first, counts), change(size) as u32]);
        Query::new(3, logit(candidate.traits.likelihood() / applicability), listed, &loose)
    }
}
