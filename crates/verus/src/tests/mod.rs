//! Tests that need no Verus.
