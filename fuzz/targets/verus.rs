#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| proofmend_verus::fuzz::parse(text));
