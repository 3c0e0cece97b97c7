//! The format of `why3.conf`.

use std::fmt;
use std::sync::LazyLock;

use regex_lite::{Captures, Regex};

/// A header in brackets, and its settings.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Section {
    pub kind: String,
    /// Keys and their values as written. A key may come several times.
    fields: Vec<(String, String)>,
}

impl Section {
    pub fn new(kind: &str) -> Self {
        Self { kind: kind.to_owned(), fields: Vec::new() }
    }

    /// Adds a setting whose value is a string.
    pub fn with(mut self, key: &str, value: impl fmt::Display) -> Self {
        let escaped = value.to_string().replace('\\', "\\\\").replace('"', "\\\"").replace('\n', "\\n");
        self.fields.push((key.to_owned(), format!("\"{escaped}\"")));
        self
    }

    /// The section with only the settings that have one of these keys.
    pub fn only(mut self, keys: &[&str]) -> Self {
        self.fields.retain(|(key, _)| keys.contains(&key.as_str()));
        self
    }

    /// Every value of `key`.
    pub fn all(&self, key: &str) -> impl Iterator<Item = String> {
        static ESCAPE: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\\(.)|""#).unwrap());
        self.fields.iter().filter(move |field| field.0 == key).map(|(_, value)| {
            let plain = |found: &Captures| found.get(1).map_or("", |escaped| escaped.as_str()).replace('n', "\n");
            ESCAPE.replace_all(value, plain).into_owned()
        })
    }

    /// The first value of `key`, or nothing.
    pub fn get(&self, key: &str) -> String {
        self.all(key).next().unwrap_or_default()
    }
}

impl fmt::Display for Section {
    fn fmt(&self, f: &mut fmt::Formatter<'_>) -> fmt::Result {
        writeln!(f, "[{}]", self.kind)?;
        self.fields.iter().try_for_each(|(key, value)| writeln!(f, "{key} = {value}"))?;
        writeln!(f)
    }
}

/// The sections of a file, each with the byte at which it starts.
pub fn parse(text: &str) -> Vec<(usize, Section)> {
    static ITEM: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?ms)^[ \t]*(?:\[(\w+)[^\]\n]*\]|(\w+)[ \t]*=[ \t]*("(?:[^"\\]|\\.)*"|\S+))"#).unwrap()
    });
    let mut sections: Vec<(usize, Section)> = Vec::new();
    for item in ITEM.captures_iter(text) {
        match (item.get(1), sections.last_mut()) {
            (Some(kind), _) => sections.push((kind.start() - 1, Section::new(kind.as_str()))),
            (None, Some((_, section))) => section.fields.push((item[2].to_owned(), item[3].to_owned())),
            (None, None) => {}
        }
    }
    sections
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn any_value_reads_back(value in r#"[n\\"\n\[\]= é%]{0,12}"#) {
            let text = format!("{}{}", Section::new("prover").with("command", &value), Section::new("main"));
            let sections = parse(&text);
            prop_assert_eq!(sections.len(), 2);
            prop_assert_eq!(sections[0].1.get("command"), value);
        }
    }
}
