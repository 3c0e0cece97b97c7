//! The trained models: those in the binary, or those that `learn` wrote.

use std::path::Path;

use anyhow::{Result, ensure};
use proofmend_learn::{Chooser, FEATURES, Valuer, file};
use proofmend_run::Key;
use serde::de::DeserializeOwned;
use serde::{Deserialize, Serialize};

use super::stem::Stem;
use super::values::Values;

/// One model file.
struct Part {
    kind: &'static str,
    /// Covers the file's layout and the meaning of its features.
    format: u32,
    built_in: &'static [u8],
}

static PARTS: [Part; 3] = [
    Part { kind: "coq-tactics", format: 1, built_in: include_bytes!("../../models/coq-tactics.model") },
    Part { kind: "coq-critic", format: 1, built_in: include_bytes!("../../models/coq-critic.model") },
    Part { kind: "coq-values", format: 1, built_in: include_bytes!("../../models/coq-values.model") },
];

impl Part {
    fn name(&self) -> String {
        format!("{}.model", self.kind)
    }

    /// The model in `folder` and its digest, or else the built-in one.
    fn load<T: DeserializeOwned>(&self, folder: Option<&Path>, is_whole: impl Fn(&T) -> bool) -> Result<(T, Key)> {
        let decode = |bytes: &[u8]| {
            let model = file::decode(self.kind, self.format, bytes)?;
            ensure!(is_whole(&model), "it is damaged");
            // The file ends with a checksum of all of it.
            Ok((model, Key::of(&bytes[bytes.len().saturating_sub(1 << 16)..])))
        };
        file::load(folder, &self.name(), self.built_in, decode)
    }

    fn save(&self, model: &impl Serialize, folder: &Path) -> Result<()> {
        proofmend_core::replace_file(&folder.join(self.name()), &file::encode(self.kind, self.format, model)?)
    }
}

/// All that is trained.
#[derive(Serialize, Deserialize)]
pub struct Model {
    /// The predictor of tactics.
    pub chooser: Chooser,
    /// Judges candidates and goals for the default search.
    pub critic: Valuer,
    /// QEDCartographer's encoder and value model.
    pub values: Values,
    /// The digests of those three.
    pub ids: [Key; 3],
}

impl Model {
    /// The models in `folder`, and the built-in ones where it has none.
    pub fn load(folder: Option<&Path>) -> Result<Self> {
        let [tactics, critic, values] = &PARTS;
        let (chooser, first) = tactics.load(folder, |chooser: &Chooser| chooser.is_whole(Stem::ALL.len()))?;
        let (critic, second) = critic.load(folder, |critic: &Valuer| critic.is_whole(FEATURES))?;
        let (values, third) = values.load(folder, Values::is_whole)?;
        Ok(Self { chooser, critic, values, ids: [first, second, third] })
    }

    /// Writes all three into `folder`.
    pub fn save(&self, folder: &Path) -> Result<()> {
        let [tactics, critic, values] = &PARTS;
        tactics.save(&self.chooser, folder)?;
        critic.save(&self.critic, folder)?;
        values.save(&self.values, folder)
    }
}
