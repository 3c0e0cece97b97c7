//! SiriSMT's integration: one strategy, as a C4.5 tree over probes with a schedule in each leaf.

use proofmend_learn::{Tree, c45};

use super::schedule::{Row, Schedule};
use super::track::{Case, Track};
use crate::lane::Lane;

/// The trees that compete on validation data: their greatest depth, and the least rows of a leaf.
const SHAPES: [(usize, usize); 5] = [(0, 1), (1, 6), (2, 6), (3, 4), (20, 2)];
const FOLDS: usize = 5;
/// A larger tree must cost at most this share of a smaller one's.
const PREFERENCE: f32 = 0.95;
/// In a leaf's schedule, the rows of other leaves have this weight.
const OUTSIDERS: f32 = 0.1;
/// Values are cut off here, up to where an `f32` holds every whole number.
const LARGEST: f32 = 16e6;

/// Arithmetic on the probes `A` and `B`. Z3's probes take whole numbers only, so ratios are in percent.
type Operation = (&'static str, fn(f32, f32) -> f32);
const OPERATIONS: [Operation; 5] = [
    ("(+ A B)", |a, b| a + b),
    ("(- A B)", |a, b| a - b),
    ("(* A B)", |a, b| a * b),
    ("(/ (* 100 A) (+ B 1))", |a, b| 100.0 * a / (b + 1.0)),
    ("(/ (* 100 B) (+ A 1))", |a, b| 100.0 * b / (a + 1.0)),
];

/// A probe, or arithmetic on two.
struct Measure {
    text: String,
    probes: [usize; 2],
    operation: fn(f32, f32) -> f32,
}

impl Measure {
    /// Rounded up, so that a whole bound divides the values as it does in Z3.
    fn value(&self, readings: &[f32]) -> f32 {
        (self.operation)(readings[self.probes[0]], readings[self.probes[1]]).ceil().clamp(-LARGEST, LARGEST)
    }
}

fn measures(names: &[String]) -> Vec<Measure> {
    let measure = |(text, operation): Operation, probes: [usize; 2]| Measure {
        text: text.replace('A', &names[probes[0]]).replace('B', &names[probes[1]]),
        probes,
        operation,
    };
    let counts: Vec<usize> =
        (0..names.len()).filter(|&at| names[at].starts_with("num-") || names[at] == "size").collect();
    let pairs = counts.iter().flat_map(|&a| counts.iter().filter(move |&&b| b < a).map(move |&b| [a, b]));
    let plain = (0..names.len()).map(|at| measure(("A", |a, _| a), [at; 2]));
    plain.chain(pairs.flat_map(|pair| OPERATIONS.map(|operation| measure(operation, pair)))).collect()
}

pub struct Integrator<'a> {
    /// Z3's lanes, with its own first.
    pub team: Vec<&'a Lane>,
    /// The tactic that stock Z3 runs on these queries.
    pub stock: &'a str,
    /// Whether a leaf holds a single lane, as in the paper.
    pub single: bool,
    pub limit: f32,
}

impl Integrator<'_> {
    /// The strategy that does best in cross-validation, and there each query's cost with it and with stock Z3.
    pub fn strategy(&self, track: &Track, cases: &[&Case]) -> (String, Vec<[f32; 2]>) {
        let measures = measures(&track.catalog.probes);
        let row = |case: &&Case| {
            let probes = probes(track, case)?;
            let trial = |lane: &&Lane| case.ledger().get(lane).map(|trial| (trial, trial.success(lane).is_some()));
            let probes = measures.iter().map(|measure| measure.value(&probes)).collect();
            Some(Row { probes, trials: self.team.iter().map(trial).collect() })
        };
        let rows: Vec<Row> = cases.iter().filter_map(row).collect();
        let validated = |shape| {
            let fold = |fold: usize| {
                let part = |held: bool| {
                    rows.iter().enumerate().filter(move |(at, _)| (at % FOLDS == fold) == held).map(|pair| pair.1)
                };
                let (tree, leaves) = self.fit(&Vec::from_iter(part(false)), shape);
                let costs = |row: &Row| {
                    [&leaves[tree.predict(&row.probes)[0] as usize], &Schedule(Vec::new())]
                        .map(|schedule| schedule.cost(row, self.limit))
                };
                part(true).map(costs).collect::<Vec<_>>()
            };
            (shape, (0..FOLDS).flat_map(fold).collect::<Vec<_>>())
        };
        let total = |costs: &[[f32; 2]]| costs.iter().map(|pair| pair[0]).sum::<f32>();
        let best = SHAPES
            .into_iter()
            .map(validated)
            .reduce(|best, next| if total(&next.1) < PREFERENCE * total(&best.1) { next } else { best });
        let (shape, costs) = best.expect("there are shapes");
        let (tree, leaves) = self.fit(&Vec::from_iter(&rows), shape);
        (self.print(&tree, &leaves, &measures, "\n"), costs)
    }

    /// A tree whose leaves hold the numbers of their schedules.
    fn fit(&self, rows: &[&Row], (depth, least): (usize, usize)) -> (Tree, Vec<Schedule>) {
        let winner = |row: &Row| {
            (0..self.team.len()).filter_map(|lane| Some((lane, row.success(lane)?))).min_by(|a, b| a.1.total_cmp(&b.1))
        };
        let labelled: Vec<(&[f32], usize)> =
            rows.iter().filter_map(|row| Some((&row.probes[..], winner(row)?.0))).collect();
        let (tree, count) = c45(&labelled, depth, least);
        let schedule = |leaf: usize| {
            let weight = |row: &Row| {
                if tree.predict(&row.probes)[0] as usize == leaf {
                    1.0
                } else if self.single {
                    1e-3
                } else {
                    OUTSIDERS
                }
            };
            let weighted: Vec<(&Row, f32)> = rows.iter().map(|&row| (row, weight(row))).collect();
            (if self.single { Schedule::single } else { Schedule::greedy })(&weighted, self.team.len(), self.limit)
        };
        let leaves = (0..count).map(schedule).collect();
        (tree, leaves)
    }

    fn print(&self, tree: &Tree, leaves: &[Schedule], measures: &[Measure], newline: &str) -> String {
        let inner = format!("{newline}  ");
        match tree {
            Tree::Split { feature, at_most, then, otherwise } => {
                let [low, high] = [then, otherwise].map(|tree| self.print(tree, leaves, measures, &inner));
                let bound =
                    if *at_most < 0.0 { format!("(- 0 {})", -at_most.floor()) } else { at_most.floor().to_string() };
                if low == high {
                    low.replace(&inner, newline)
                } else {
                    format!("(if (> {} {bound}){inner}{high}{inner}{low})", measures[*feature].text)
                }
            }
            Tree::Leaf(leaf) => {
                let step = |&(lane, seconds): &(usize, f32)| {
                    let tactic =
                        self.team[lane].tactic().unwrap_or_else(|| format!("(then {} fail-if-undecided)", self.stock));
                    format!("{inner}(try-for {tactic} {})", (1000.0 * seconds).ceil())
                };
                let steps: String = leaves[leaf[0] as usize].0.iter().map(step).collect();
                if steps.is_empty() { self.stock.to_owned() } else { format!("(or-else{steps}{inner}{})", self.stock) }
            }
        }
    }
}

/// The probes of a query as it is given.
fn probes(track: &Track, case: &Case) -> Option<Vec<f32>> {
    let key = track.key(&case.query, ("probes", &track.catalog.probes));
    track.store.artifact(key).or_else(|| {
        let reply =
            track.ask(&case.query, &format!("(apply {} :print false)", track.catalog.probing()), track.limit).0?;
        track.catalog.readings(&reply).inspect(|values| drop(track.store.keep(key, values)))
    })
}
