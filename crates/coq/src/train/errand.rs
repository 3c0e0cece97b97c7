//! What a training asks of the machines of a cluster.

use anyhow::Result;
use proofmend_learn::file;
use serde::{Deserialize, Serialize};

use super::{Course, School, critic, values};
use crate::guide::Model;

const KIND: &str = "coq-errand";

/// The part of a stage that runs Coq. Each starts by reading its files.
#[derive(Serialize, Deserialize)]
pub enum Errand {
    Read,
    /// On this share of the proofs.
    Practise(f32),
    /// Finds the tasks, and may play them.
    Values {
        subproofs: bool,
        acts: bool,
    },
}

impl Errand {
    /// As it is sent, with the models as they are now.
    pub fn with(self, model: Option<&Model>) -> Result<Vec<u8>> {
        file::encode(KIND, 1, &(self, model))
    }

    pub(super) fn run(sent: &[u8], school: &School, courses: &[Course]) -> Result<()> {
        match file::decode::<(Self, Option<Model>)>(KIND, 1, sent)? {
            (Self::Read, _) | (_, None) => Ok(()),
            (Self::Practise(share), Some(model)) => critic::practise(school, courses, &model, share).map(drop),
            (Self::Values { subproofs, acts }, Some(model)) => values::assist(school, courses, &model, subproofs, acts),
        }
    }
}
