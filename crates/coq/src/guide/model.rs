//! The predictor's weights: those in the binary, or those that `learn` wrote.

use std::path::Path;

use anyhow::{Context, Result, ensure};
use proofmend_learn::{Chooser, file};
use proofmend_run::Key;

use super::stem::Stem;

const KIND: &str = "coq-tactics";
/// Covers the file's layout and the meaning of its features.
const FORMAT: u32 = 1;
const FILE_NAME: &str = "coq-tactics.model";
static BUILT_IN: &[u8] = include_bytes!("../../models/coq-tactics.model");

/// A predictor.
pub struct Model {
    /// The network.
    pub chooser: Chooser,
    /// A digest of its file.
    pub id: Key,
}

impl Model {
    /// The model in `folder`, or without one the built-in model.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let Some(path) = folder.map(|folder| folder.join(FILE_NAME)) else { return Self::decode(BUILT_IN) };
        let read = || Self::decode(&std::fs::read(&path)?);
        read().with_context(|| format!("cannot use the model {}", path.display()))
    }

    fn decode(bytes: &[u8]) -> Result<Self> {
        let chooser: Chooser = file::decode(KIND, FORMAT, bytes)?;
        ensure!(chooser.actions() == Stem::ALL.len(), "it is damaged");
        Ok(Self { chooser, id: Key::of(&bytes[bytes.len().saturating_sub(1 << 16)..]) })
    }

    /// Writes a model into `folder`.
    pub fn save(chooser: &Chooser, folder: &Path) -> Result<()> {
        proofmend_core::replace_file(&folder.join(FILE_NAME), &file::encode(KIND, FORMAT, chooser)?)
    }
}
