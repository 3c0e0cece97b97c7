//! The named configurations of the search.

use proofmend_search::Order;

/// What estimates a goal's distance from its proof, in the goal-by-goal search.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Estimator {
    /// The size of its conclusion.
    Size,
    /// That and the critic.
    Critic,
    /// That and QEDCartographer's value model.
    Lstm,
}

/// Which parts are on.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Setup {
    /// The trained predictor.
    pub predictor: bool,
    /// Earlier proofs.
    pub neighbours: bool,
    /// Following an earlier proof from step to step.
    pub scripts: bool,
    /// Lemmas as arguments.
    pub premises: bool,
    /// The predictor's ranking of those.
    pub ranked_premises: bool,
    /// The decision procedures, and any other tactic that searches.
    pub deciders: bool,
    /// Steps that the shape of a goal calls for.
    pub idioms: bool,
    /// Induction on a more general goal.
    pub generalising: bool,
    /// The critic's ranking of candidates.
    pub ranking: bool,
    /// What estimates goals.
    pub estimator: Estimator,
    /// A search of QEDCartographer's paper, which has only the predictor's tactics.
    pub order: Option<Order>,
}

const ALL: Setup = Setup {
    predictor: true,
    neighbours: true,
    scripts: true,
    premises: true,
    ranked_premises: true,
    deciders: true,
    idioms: true,
    generalising: true,
    ranking: true,
    estimator: Estimator::Size,
    order: None,
};

impl Setup {
    /// The default method.
    pub const DEFAULT: Self = ALL;

    /// A search of the paper.
    pub const fn paper(order: Order) -> Self {
        Self { order: Some(order), ranking: false, ..ALL }
    }
}

/// Each method's name and description. The peer has no setup.
pub const METHODS: &[(&str, &str, Option<Setup>)] = &[
    ("default", "all sources of candidates, ranked by the critic", Some(ALL)),
    ("no-predictor", "without the trained predictor", Some(Setup { predictor: false, ..ALL })),
    ("no-neighbours", "without earlier proofs as a source", Some(Setup { neighbours: false, ..ALL })),
    ("no-scripts", "without following an earlier proof from step to step", Some(Setup { scripts: false, ..ALL })),
    ("no-premises", "without premise selection", Some(Setup { premises: false, ..ALL })),
    ("unranked-premises", "with lemmas ranked by their symbols alone", Some(Setup { ranked_premises: false, ..ALL })),
    ("no-automation", "without tactics that search, such as auto and lia", Some(Setup { deciders: false, ..ALL })),
    ("no-idioms", "without the steps that a goal's shape calls for", Some(Setup { idioms: false, ..ALL })),
    ("no-generalising", "without generalising a goal for induction", Some(Setup { generalising: false, ..ALL })),
    ("no-critic", "without the critic", Some(Setup { ranking: false, ..ALL })),
    ("critic-value", "with the critic's value of goals", Some(Setup { estimator: Estimator::Critic, ..ALL })),
    ("lstm-value", "with the LSTM's value of goals", Some(Setup { estimator: Estimator::Lstm, ..ALL })),
    ("qedcartographer", "QEDCartographer: A* on learned values", Some(Setup::paper(Order::AStar))),
    ("best-first", "its best-first search on values", Some(Setup::paper(Order::BestFirst))),
    ("certainty", "its best-first search on the predictor's certainty", Some(Setup::paper(Order::Certainty))),
    ("greedy", "its greedy search on values", Some(Setup::paper(Order::Greedy))),
    ("greedy-certainty", "its greedy search on certainty", Some(Setup::paper(Order::GreedyCertainty))),
    ("depth-first", "Proverbot9001's weighted depth-first search", Some(Setup::paper(Order::DepthFirst))),
    ("hammer", "CoqHammer's hammer tactic", None),
];
