//! The searches against a least fixed point, on seeded random rule systems with cycles and sharing.

use proofmend_search::{
    Atlas, Domain, Effect, End, Graph, Identity, Move, Order, Search, Strategy, Subgoal, Sweep, Valued,
};

const GAMMA: f32 = 0.7;

/// A goal, and the goals from which it follows.
type Rule = (usize, Vec<usize>);

struct Rules {
    rules: Vec<Rule>,
    random: fastrand::Rng,
    tried: Vec<usize>,
    overruns: bool,
}

impl Domain for Rules {
    type Goal = usize;
    type Action = usize;
    type Stop = ();

    fn identify(&mut self, goal: &mut usize) -> Result<Option<Identity>, ()> {
        Ok(Some(Identity { exact: *goal as u64, loose: *goal as u64 }))
    }

    fn propose(&mut self, _: &usize) -> (Vec<Move<usize>>, f32) {
        let mut guess = |action| Move { action, likelihood: 0.01 + self.random.f32() / 2.0, delay: 0.0 };
        ((0..self.rules.len()).map(&mut guess).collect(), 1.0)
    }

    fn attempt(&mut self, goal: &usize, moves: &[Move<usize>]) -> Result<Vec<Effect<Self>>, ()> {
        let run = |next: &Move<usize>| match &self.rules[next.action] {
            (head, _) if head != goal => Effect::Failed,
            _ if self.overruns && self.random.u8(..5) == 0 => {
                Effect::Retry(Move { delay: next.delay + 1.0, ..next.clone() })
            }
            (_, premises) => {
                self.tried.push(next.action);
                Effect::Split(
                    next.action,
                    next.likelihood,
                    premises.iter().map(|&goal| Subgoal::Open(goal, 1.0)).collect(),
                )
            }
        };
        Ok(moves.iter().take(7).map(run).collect())
    }
}

/// A perfect value model.
impl Valued for Rules {
    fn value(&mut self, goal: &mut usize) -> f32 {
        GAMMA.powf(shortest(&self.rules, |_| true)[*goal])
    }
}

/// The steps of each goal's shortest proof.
fn shortest(rules: &[Rule], allowed: impl Fn(usize) -> bool) -> [f32; 8] {
    let mut steps = [f32::INFINITY; 8];
    for _ in 0..steps.len() {
        for (_, (head, premises)) in rules.iter().enumerate().filter(|(number, _)| allowed(*number)) {
            steps[*head] = steps[*head].min(1.0 + premises.iter().map(|&goal| steps[goal]).sum::<f32>());
        }
    }
    steps
}

fn proves(rules: &[Rule], goal: usize, steps: &mut impl Iterator<Item = usize>) -> bool {
    steps
        .next()
        .is_some_and(|step| rules[step].0 == goal && rules[step].1.iter().all(|&goal| proves(rules, goal, steps)))
}

fn random_rules(seed: u64, cyclic: bool) -> Rules {
    let mut random = fastrand::Rng::with_seed(seed);
    let mut rule = |_| {
        let head = random.usize(..7);
        (head, (0..random.usize(..4)).map(|_| random.usize(if cyclic { 0 } else { head + 1 }..8)).collect())
    };
    Rules { rules: (0..16).map(&mut rule).collect(), random, tried: Vec::new(), overruns: true }
}

#[test]
fn it_ends_with_a_valid_proof_or_none_and_tries_nothing_twice() {
    let mut found = 0;
    for seed in 0..2000 {
        let mut domain = random_rules(seed, true);
        if let End::Proof(proof) = Graph::new(0).run(&mut domain).unwrap() {
            assert!(proves(&domain.rules, 0, &mut proof.into_iter()), "seed {seed}");
            found += 1;
        }
        domain.tried.sort_unstable();
        assert!(domain.tried.is_sorted_by(|a, b| a < b), "seed {seed}");
    }
    assert!(found > 500);
}

#[test]
fn without_cycles_it_finds_a_proof_whenever_there_is_one_that_was_not_rejected() {
    for seed in 0..2000 {
        let (mut domain, mut search, mut rejected) = (random_rules(seed, false), Graph::new(0), Vec::new());
        while let End::Proof(proof) = search.run(&mut domain).unwrap() {
            assert!(proves(&domain.rules, 0, &mut proof.iter().copied()), "seed {seed}");
            assert!(!proof.iter().any(|step| rejected.contains(step)), "seed {seed}");
            rejected.extend(proof.last());
            search.reject(&|step| rejected.contains(step));
        }
        assert!(shortest(&domain.rules, |rule| !rejected.contains(&rule))[0].is_infinite(), "seed {seed}");
    }
}

fn sweep(order: Order, steps: u64) -> Sweep<Rules> {
    Sweep::new(0, Strategy { order, width: 16, steps, gamma: GAMMA })
}

fn given(rules: &[(usize, &[usize])]) -> Rules {
    let rules = rules.iter().map(|(head, premises)| (*head, premises.to_vec())).collect();
    Rules { rules, overruns: false, ..random_rules(1, false) }
}

#[test]
fn every_order_gives_valid_proofs_within_its_steps_and_perfect_values_give_the_shortest() {
    use Order::*;
    for order in [AStar, BestFirst, Certainty, Greedy, GreedyCertainty, DepthFirst] {
        let mut found = 0;
        for seed in 0..500 {
            let (mut domain, mut search) = (Rules { overruns: false, ..random_rules(seed, true) }, sweep(order, 64));
            let (end, least) = (search.run(&mut domain).unwrap(), shortest(&domain.rules, |_| true)[0]);
            let length = if let End::Proof(proof) = &end { proof.len() } else { 0 };
            if let End::Proof(proof) = end {
                assert!(proves(&domain.rules, 0, &mut proof.into_iter()), "{order:?} {seed}");
                found += 1;
            }
            assert!(search.steps() <= 64);
            assert_eq!(search.picture(&usize::to_string).branches.iter().filter(|step| step.chosen).count(), length);
            if [AStar, BestFirst, Greedy].contains(&order) && least < 12.0 {
                assert_eq!(length as f32, least, "{order:?} {seed}");
            }
        }
        assert!(found > 50, "{order:?}");
    }
}

#[test]
fn a_sweep_says_why_it_ended_and_avoids_what_was_rejected() {
    let chain: &[(usize, &[usize])] = &[(0, &[1]), (1, &[2]), (2, &[3]), (3, &[4]), (4, &[5]), (5, &[6]), (6, &[])];
    assert_eq!(sweep(Order::AStar, 6).run(&mut given(chain)), Ok(End::OutOfSteps));
    assert_eq!(sweep(Order::DepthFirst, 512).run(&mut given(chain)), Ok(End::Exhausted));
    let (mut domain, mut search) = (given(&[chain, &[(0, &[6])]].concat()), sweep(Order::AStar, 512));
    assert_eq!(search.run(&mut domain), Ok(End::Proof(vec![7, 6])));
    search.reject(&|&rule| rule == 7);
    assert_eq!(search.run(&mut domain), Ok(End::Proof((0..7).collect())));
}

#[test]
fn a_greedy_episode_counts_each_subproof_and_a_random_one_strays() {
    let mut domain = given(&[(0, &[1, 2]), (0, &[3]), (1, &[]), (2, &[1]), (2, &[0])]);
    let (mut atlas, mut random) = (Atlas::new(0, 16), fastrand::Rng::with_seed(1));
    assert_eq!(atlas.episode(&mut domain, 0.0, 9, &mut random), Ok(vec![(&1, 1), (&1, 1), (&2, 2), (&0, 4)]));
    assert!(atlas.expansions().all(|(&goal, _)| goal != 3));
    (0..20).for_each(|_| drop(atlas.episode(&mut domain, 1.0, 9, &mut random)));
    assert!(atlas.expansions().any(|(&goal, outcomes)| goal == 3 && outcomes.is_empty()));
}

#[test]
fn the_furthest_part_closes_what_it_can_with_safe_steps() {
    let (mut domain, mut search) = (given(&[(0, &[1, 2]), (1, &[]), (2, &[3]), (0, &[1, 1, 1, 4])]), Graph::new(0));
    domain.rules.extend([(3, vec![4]), (4, vec![5])]);
    assert_eq!(search.run(&mut domain), Ok(End::Exhausted));
    assert_eq!(search.furthest(&|&rule| rule != 3), [Some(0), Some(1), None]);
    assert_eq!(search.furthest(&|_| false), []);
}
