//! Networks, trees and their training, nearest neighbours and model files. Nothing here knows a prover.

mod adam;
mod agent;
mod attention;
mod autoencoder;
mod c45;
mod chooser;
pub mod file;
mod index;
mod lstm;
mod precedent;
mod pretrain;
pub mod ranking;
mod rates;
pub mod regress;
mod reinforce;
mod rows;
mod tree;
mod valuer;

pub use agent::{Agent, Sight, Transition};
pub use attention::Graph;
pub use autoencoder::{Autoencoder, CODE_WIDTH, Encoder, Fit, TOKENS};
pub use c45::c45;
pub use chooser::{Answer, Chooser, FEATURES, Feature, MAX_ACTIONS, Odds, Question, Trainer};
pub use index::{Index, best};
pub use precedent::{Forecast, Outlook, Precedent, rivalry};
pub use pretrain::{Trial, pretrain};
pub use rates::{Observation, Rates};
pub use reinforce::{Exchange, Experience, Learner, Progress, State};
pub use rows::sigmoid;
pub use tree::{Forest, Tree};
pub use valuer::{Input, Valuer, ValuerTrainer, cross_entropy};
