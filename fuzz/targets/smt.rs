#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| proofmend_smt::fuzz::parse(text));
