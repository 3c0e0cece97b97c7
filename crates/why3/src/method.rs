//! The named methods.

use crate::explore::Setup;
use crate::recipe::Recipe;

#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Method {
    Search(Setup),
    Where4,
    /// Another tool, which only `bench` runs.
    Rival(Recipe),
}

/// Each method's name and description.
pub const METHODS: &[(&str, &str, Method)] = &[
    ("default", "learned time slices over provers, and a search over transformations", Method::Search(Setup::ALL)),
    ("no-model", "with the priors alone", Method::Search(Setup { trained: false, ..Setup::ALL })),
    (
        "no-siblings",
        "without what the file's other goals have shown",
        Method::Search(Setup { siblings: false, ..Setup::ALL }),
    ),
    (
        "split-only",
        "without transformations other than split_vc",
        Method::Search(Setup { transformations: false, ..Setup::ALL }),
    ),
    ("where4", "Where4: a pre-solver, and then the provers as a random forest ranks them", Method::Where4),
    ("auto2", "Why3's Auto_level_2, rebuilt", Method::Rival(Recipe::Auto2)),
    ("auto3", "Why3's Auto_level_3, rebuilt", Method::Rival(Recipe::Auto3)),
    ("why3find", "why3find's strategy, rebuilt", Method::Rival(Recipe::Why3find)),
];
