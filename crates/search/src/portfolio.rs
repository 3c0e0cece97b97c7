//! Time slices over several provers on one goal.
//!
//! Each prover is a lane that is run for a slice, suspended, and perhaps resumed. A model gives the
//! rate, in proofs a second, at which a lane succeeds during a slice, given all that has failed so
//! far. The next slice goes to the lane with the fewest expected seconds for a proof. That is the
//! Gittins index: it looks a few slices ahead, since a prover that is still starting up proves
//! nothing yet.

/// How many slices the index looks ahead.
const LOOKAHEAD: usize = 3;
/// Slices double up to this many seconds, so that a change of mind is never far off.
const LONGEST_SLICE: f32 = 1.0;

/// A proof earns its lane a credit for each first slice that the goal took, up to this many.
const MOST_CREDIT: f32 = 10.0;
/// Tuned: how much a credit raises a lane's prior rate on related goals.
const FAVOUR: f32 = 0.2;

/// One prover's progress.
#[derive(Debug, Clone, Copy, Default)]
pub struct Lane {
    /// The seconds that it has run without a proof.
    pub spent: f32,
    /// Whether it gave up or crashed.
    pub closed: bool,
}

/// A stretch of one lane's time.
#[derive(Debug, Clone, Copy, PartialEq)]
pub struct Slice {
    /// The lane's number.
    pub lane: usize,
    /// Where it starts, in the lane's own seconds.
    pub from: f32,
    /// Where it ends.
    pub until: f32,
}

/// How each lane has fared on related goals.
#[derive(Debug, Clone)]
pub struct Tally(Vec<Score>);

#[derive(Debug, Clone, Copy, Default)]
struct Score {
    goals: f32,
    proofs: f32,
    /// Proofs of goals on which another lane had failed.
    rescues: f32,
    seconds: f32,
    slowest_proof: f32,
    /// Its proofs, each weighed by how long the goal had resisted.
    credit: f32,
}

impl Tally {
    /// No experience yet of `lanes` lanes.
    pub fn new(lanes: usize) -> Self {
        Self(vec![Score::default(); lanes])
    }

    /// Counts a slice that ran for `seconds` on a goal whose portfolio has not counted it yet.
    pub fn add(&mut self, portfolio: &Portfolio, slice: Slice, seconds: f32, proved: bool) {
        let score = &mut self.0[slice.lane];
        score.goals += f32::from(slice.from == 0.0);
        score.seconds += seconds;
        if proved {
            score.proofs += 1.0;
            score.credit += ((portfolio.spent() + seconds) / portfolio.first).min(MOST_CREDIT);
            score.rescues += f32::from(portfolio.spent() > slice.from);
            score.slowest_proof = score.slowest_proof.max(slice.from + seconds);
        }
    }

    /// What these tallies add to the logarithm of a lane's prior rate: who proved the hard siblings is likely to win again.
    pub fn favour(tallies: [&Self; 2], lane: usize) -> f32 {
        let weight = |lane: usize| 1.0 + FAVOUR * tallies.iter().map(|tally| tally.0[lane].credit).sum::<f32>();
        let lanes = tallies[0].0.len();
        (weight(lane) * lanes as f32 / (0..lanes).map(weight).sum::<f32>()).ln()
    }

    /// Appends what the related goals say about a slice.
    pub fn describe(&self, slice: Slice, features: &mut Vec<f32>) {
        let Score { goals, proofs, rescues, seconds, slowest_proof, .. } = self.0[slice.lane];
        let all = |count: fn(&Score) -> f32| self.0.iter().map(count).sum::<f32>();
        features.extend([
            goals,
            (proofs + 0.5) / (goals + 1.0),
            (proofs + 0.1) / (seconds + 0.1),
            (rescues + 0.2) / (all(|score| score.rescues) + 1.0),
            (proofs + 0.2) / (all(|score| score.proofs) + 1.0),
            slowest_proof / slice.until,
            (all(|score| score.proofs) + 0.1) / (all(|score| score.seconds) + 0.1),
        ]);
    }
}

/// The lanes of one goal.
#[derive(Debug, Clone)]
pub struct Portfolio {
    /// Each lane's progress.
    pub lanes: Vec<Lane>,
    first: f32,
}

impl Portfolio {
    /// `lanes` fresh lanes, whose first slices last `first` seconds.
    pub fn new(lanes: usize, first: f32) -> Self {
        Self { lanes: vec![Lane::default(); lanes], first }
    }

    /// The seconds that all lanes have run.
    pub fn spent(&self) -> f32 {
        self.lanes.iter().map(|lane| lane.spent).sum()
    }

    fn slice(&self, lane: usize, from: f32) -> Slice {
        Slice { lane, from, until: from + from.clamp(self.first, LONGEST_SLICE.max(self.first)) }
    }

    /// The next slice of each open lane with its expected seconds for a proof, the best first.
    ///
    /// `setup` gives the seconds that it takes to get a lane going.
    pub fn rank(&self, mut rate: impl FnMut(Slice) -> f32, setup: impl Fn(usize) -> f32) -> Vec<(Slice, f32)> {
        let mut ranked = Vec::new();
        for (lane, state) in self.lanes.iter().enumerate().filter(|(_, lane)| !lane.closed) {
            let next = self.slice(lane, state.spent);
            let (mut slice, mut seconds, mut unproved, mut best) = (next, setup(lane), 1.0, f32::INFINITY);
            let mut chance = 0.0;
            for _ in 0..LOOKAHEAD {
                let rate = rate(slice).max(1e-12);
                let here = unproved * -(-rate * (slice.until - slice.from)).exp_m1();
                (seconds, chance, unproved) = (seconds + here / rate, chance + here, unproved - here);
                best = best.min(seconds / chance);
                slice = self.slice(lane, slice.until);
            }
            ranked.push((next, best));
        }
        ranked.sort_by(|a, b| a.1.total_cmp(&b.1));
        ranked
    }

    /// Counts a slice that gave no proof in `seconds`.
    pub fn failed(&mut self, slice: Slice, seconds: f32, closed: bool) {
        self.lanes[slice.lane] = Lane { spent: slice.from + seconds, closed };
    }

    /// The logarithm of a slice's rate before anything is learned. Proof times have a heavy tail, and
    /// each failure of another lane makes it likelier that the goal is too hard for all.
    pub fn prior(&self, slice: Slice) -> f32 {
        let failed = self.spent() - self.lanes[slice.lane].spent + slice.from;
        (0.35 / (slice.from + self.first)).ln() - 0.6 * (failed / (2.0 * self.first)).ln_1p()
    }

    /// Appends what the failures so far say about a slice.
    pub fn describe(&self, slice: Slice, features: &mut Vec<f32>) {
        let others = || self.lanes.iter().enumerate().filter(|(lane, _)| *lane != slice.lane).map(|(_, lane)| lane);
        let share = |count: usize| count as f32 / self.lanes.len() as f32;
        let elsewhere: f32 = others().map(|lane| lane.spent).sum();
        features.extend([
            slice.from,
            elsewhere,
            slice.until / (elsewhere + self.first),
            others().map(|lane| lane.spent).fold(0.0, f32::max),
            share(others().filter(|lane| lane.spent > 0.0).count()),
            share(others().filter(|lane| lane.closed).count()),
        ]);
    }
}
