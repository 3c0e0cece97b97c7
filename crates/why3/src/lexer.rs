//! The tokens of WhyML, and of goals as Why3 prints them.

/// The characters that operators are made of.
pub fn is_operator(c: char) -> bool {
    "=<>~+-*/\\%!$&?@^.:|#".contains(c)
}

fn is_word(c: char) -> bool {
    c.is_alphanumeric() || c == '_' || c == '\''
}

/// The length of the comment that starts `text`. Comments nest.
fn comment(text: &str) -> usize {
    let (bytes, mut depth, mut at) = (text.as_bytes(), 0, 0);
    while at < bytes.len() {
        (depth, at) = match &bytes[at..] {
            [b'(', b'*', b')', ..] => (depth, at + 3),
            [b'(', b'*', ..] => (depth + 1, at + 2),
            [b'*', b')', ..] => (depth - 1, at + 2),
            _ => (depth, at + 1),
        };
        if depth == 0 {
            break;
        }
    }
    at
}

fn string(text: &str) -> usize {
    let mut escaped = false;
    let end = text[1..].find(|c| {
        let closes = !escaped && c == '"';
        escaped = !escaped && c == '\\';
        closes
    });
    end.map_or(text.len(), |end| end + 2)
}

/// Each token with its first byte. Comments and attributes are passed over.
pub fn tokens(text: &str) -> impl Iterator<Item = (usize, &str)> {
    let mut at = 0;
    std::iter::from_fn(move || {
        loop {
            let rest = text[at..].trim_start();
            let (start, first) = (text.len() - rest.len(), rest.chars().next()?);
            let run = |belongs: &dyn Fn(char) -> bool| rest.find(|c| !belongs(c)).unwrap_or(rest.len());
            let (length, counts) = match first {
                '(' if rest.starts_with("(*") && !rest.starts_with("(*)") => (comment(rest), false),
                '[' if rest.starts_with("[@") || rest.starts_with("[#") => {
                    (rest.find(']').map_or(1, |end| end + 1), false)
                }
                '"' => (string(rest), true),
                '0'..='9' => (rest[..run(&|c| is_word(c) || c == '.')].split("..").next().map_or(1, str::len), true),
                _ if is_word(first) => (run(&is_word), true),
                // Why3 tells overloaded operators apart by primes.
                _ if is_operator(first) => {
                    let (operator, tail) = rest.split_at(run(&is_operator));
                    let primes =
                        tail.find(|c: char| c != '\'' && !c.is_ascii_digit()).filter(|_| tail.starts_with('\''));
                    (operator.len() + primes.unwrap_or(0), true)
                }
                _ => (first.len_utf8(), true),
            };
            at = start + length;
            if counts {
                return Some((start, &rest[..length]));
            }
        }
    })
}

/// The text with a space for each comment.
pub fn without_comments(text: &str) -> String {
    let (mut code, mut done) = (String::new(), 0);
    for (start, token) in tokens(text) {
        code.extend([
            if text[done..start].contains('\n') {
                "\n"
            } else if done < start {
                " "
            } else {
                ""
            },
            token,
        ]);
        done = start + token.len();
    }
    code
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    #[test]
    fn comments_nest_and_a_star_in_brackets_is_none() {
        let text = r#"a'b (* x (* y *) (*) *) (*) [@expl:a b] s[0..1] 1.5 "\"(*" <->"#;
        let found: Vec<&str> = tokens(text).map(|token| token.1).collect();
        assert_eq!(found, ["a'b", "(", "*", ")", "s", "[", "0", "..", "1", "]", "1.5", r#""\"(*""#, "<->"]);
    }

    proptest! {
        #![proptest_config(crate::seeded())]
        #[test]
        fn tokens_are_pieces_of_the_text_in_order(text in r#"[(*)\[@\]"\\.0aé \n]{0,24}"#) {
            let mut done = 0;
            for (start, token) in tokens(&text) {
                prop_assert!(start >= done && !token.is_empty() && text[start..].starts_with(token));
                done = start + token.len();
            }
        }
    }
}
