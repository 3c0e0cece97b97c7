//! Networks, trees and their training, nearest neighbours and model files. Nothing here knows a prover.

mod autoencoder;
mod chooser;
pub mod file;
mod index;
mod lstm;
mod pretrain;
pub mod ranking;
mod rates;
pub mod regress;
mod reinforce;
mod rows;
mod tree;
mod valuer;

pub use autoencoder::{Autoencoder, CODE_WIDTH, Encoder, Fit, TOKENS};
pub use chooser::{Answer, Chooser, FEATURES, Feature, MAX_ACTIONS, Odds, Question, Trainer};
pub use index::{Index, best};
pub use pretrain::{Trial, pretrain};
pub use rates::{Observation, Rates};
pub use reinforce::{Exchange, Experience, Learner, Progress, State};
pub use rows::sigmoid;
pub use tree::{Forest, Tree};
pub use valuer::{Input, Valuer, ValuerTrainer, cross_entropy};
