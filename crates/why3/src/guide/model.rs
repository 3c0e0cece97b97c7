//! The model of the default search: the one in the binary, or one that `learn` wrote.

use std::path::Path;

use anyhow::{Result, ensure};
use proofmend_core::replace_file;
use proofmend_learn::{Rates, file};
use serde::{Deserialize, Serialize};

use crate::explore::{SLICE_FEATURES, STEP_FEATURES};

const KIND: &str = "why3-search";
const FILE: &str = "why3-search.model";
/// Covers the file's layout and the meaning of its features.
pub const FORMAT: u32 = 1;

/// Proofs a second. The default has only the priors.
#[derive(Debug, Clone, Default, Serialize, Deserialize)]
pub struct Model {
    /// Of a prover during a slice.
    pub slices: Rates,
    /// Of the work below a transformation.
    pub steps: Rates,
}

impl Model {
    /// The model in `folder` if it has one, and otherwise the built-in one.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        file::load(folder, FILE, include_bytes!("../../models/why3-search.model"), |bytes| {
            let model: Self = file::decode(KIND, FORMAT, bytes)?;
            ensure!(model.slices.fits(SLICE_FEATURES) && model.steps.fits(STEP_FEATURES), "it is damaged");
            Ok(model)
        })
    }

    pub fn save(&self, folder: &Path) -> Result<()> {
        replace_file(&folder.join(FILE), &file::encode(KIND, FORMAT, self)?)
    }
}
