//! A search tree, as it is drawn for people.

/// One step that ran.
#[derive(Debug, Clone, PartialEq)]
pub struct Branch {
    /// The number of the step before it, which is lower than its own.
    pub parent: Option<usize>,
    /// Its text.
    pub label: String,
    /// What the search made of it. Lower is more promising.
    pub value: f32,
    /// Whether it is part of the proof.
    pub chosen: bool,
}

/// What a search explored.
#[derive(Debug, Clone, PartialEq)]
pub struct Picture {
    /// What the values are.
    pub meaning: &'static str,
    /// The steps, those that matter more first.
    pub branches: Vec<Branch>,
}
