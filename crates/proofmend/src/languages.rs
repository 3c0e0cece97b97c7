//! The languages that this program speaks.

use proofmend_core::Language;

/// A file goes to the first language that takes its ending.
pub static ALL: &[&dyn Language] =
    &[&proofmend_coq::Coq, &proofmend_why3::Why3, &proofmend_smt::Smt, &proofmend_verus::Verus];
