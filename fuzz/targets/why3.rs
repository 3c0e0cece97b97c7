#![no_main]

libfuzzer_sys::fuzz_target!(|text: &str| proofmend_why3::fuzz::parse(text));
