#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| proofmend_coq::fuzz::parse(text));
