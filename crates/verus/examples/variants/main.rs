//! Prints a seeded variant of a Verus file, for benchmarks: `variants KIND SEED FILE`.
//!
//! Five kinds obfuscate the code and keep its meaning, three damage one invariant, and `bug` changes one piece of code.

mod parts;

use std::ops::Range;

use anyhow::{Context, Result, bail};
use proc_macro2::{Spacing, TokenStream, TokenTree};
use proofmend_core::Edit;
use verus_syn::spanned::Spanned;
use verus_syn::{BinOp, Expr, Lit, Stmt};

use parts::Parts;

fn span(node: &impl Spanned) -> Range<usize> {
    node.span().byte_range()
}

struct Variant<'t> {
    text: &'t str,
    parts: Parts,
    random: fastrand::Rng,
    edits: Vec<Edit>,
}

impl Variant<'_> {
    fn of(&self, node: &impl Spanned) -> &str {
        &self.text[span(node)]
    }

    /// Makes an edit, unless it would overlap an earlier one.
    fn put(&mut self, range: Range<usize>, text: impl Into<String>) {
        if self.edits.iter().all(|edit| edit.range.end <= range.start || range.end <= edit.range.start) {
            self.edits.push(Edit { range, text: text.into() });
        }
    }

    fn insert(&mut self, at: usize, text: impl Into<String>) {
        self.put(at..at, text);
    }

    fn pick<const N: usize>(&mut self, texts: [String; N]) -> String {
        self.random.choice(texts).unwrap_or_default()
    }

    fn rename(&mut self, stream: TokenStream, names: &[(String, String)]) {
        let tokens: Vec<TokenTree> = stream.into_iter().collect();
        let is_mark = |at: usize, mark, spacing| matches!(tokens.get(at), Some(TokenTree::Punct(own)) if own.as_char() == mark && own.spacing() == spacing);
        for (at, token) in tokens.iter().enumerate() {
            let is_member =
                is_mark(at.wrapping_sub(1), '.', Spacing::Alone) && !is_mark(at.wrapping_sub(2), '.', Spacing::Joint);
            let is_path = is_mark(at.wrapping_sub(2), ':', Spacing::Joint) || is_mark(at + 1, ':', Spacing::Joint);
            match token {
                TokenTree::Group(group) => self.rename(group.stream(), names),
                TokenTree::Ident(word) if !is_member && !is_path && !is_mark(at + 1, '!', Spacing::Alone) => {
                    names
                        .iter()
                        .filter(|name| *word == name.0)
                        .for_each(|name| self.put(word.span().byte_range(), &name.1));
                }
                _ => {}
            }
        }
    }

    fn renaming(&mut self) -> Result<()> {
        let mut names = std::mem::take(&mut self.parts.names);
        names.retain(|name| name != "main" && name != "None");
        let mut fresh = |at| {
            format!("O{}{at}", (0..5).filter_map(|_| self.random.choice(['l', 'I', '0', '1'])).collect::<String>())
                .to_lowercase()
        };
        let names: Vec<_> = names.into_iter().enumerate().map(|(at, name)| (name, fresh(at))).collect();
        self.rename(self.text.parse().ok().context("the file does not parse")?, &names);
        Ok(())
    }

    fn dead_variables(&mut self) {
        for at in self.parts.openings.clone() {
            let start = self.random.u32(1..90);
            self.insert(
                at,
                format!(
                    " let mut dead_a: u32 = {start}; let mut dead_b = false; let mut dead_c: Vec<u32> = Vec::new();"
                ),
            );
        }
        for at in self.parts.rounds.clone() {
            let step = self.random.u32(1..9);
            let change = self.pick([
                format!("dead_a = dead_a ^ {step};"),
                format!("dead_a = if dead_a < 100 {{ dead_a + {step} }} else {{ 0 }};"),
                format!("dead_a = dead_a.wrapping_mul({step}); dead_c.push(dead_a);"),
            ]);
            self.insert(at, format!(" {change} dead_b = !dead_b;"));
        }
    }

    fn substitution(&mut self) {
        for expr in self.parts.exprs.clone() {
            let Expr::Binary(binary) = &expr else { continue };
            let (a, b) = (self.of(&binary.left), self.of(&binary.right));
            let forms = match binary.op {
                BinOp::Lt(_) => [format!("!(({a}) >= {b})"), format!("({b}) > {a}")],
                BinOp::Le(_) => [format!("!(({a}) > {b})"), format!("({b}) >= {a}")],
                BinOp::Gt(_) => [format!("!(({a}) <= {b})"), format!("({b}) < {a}")],
                BinOp::Eq(_) => [format!("!({a} != {b})"), format!("{b} == {a}")],
                BinOp::Ne(_) => [format!("!({a} == {b})"), format!("{b} != {a}")],
                BinOp::And(_) => [format!("!(!({a}) || !({b}))"), format!("if {a} {{ {b} }} else {{ false }}")],
                BinOp::Add(_) => [format!("{b} + ({a})"), format!("({a}) * 1 + ({b}) - 0")],
                BinOp::AddAssign(_) => [format!("{a} = ({b}) + {a}"), format!("{a} = {a} + ({b}) * 1")],
                _ => continue,
            };
            let (form, is_statement) = (self.pick(forms), matches!(binary.op, BinOp::AddAssign(_)));
            self.put(span(&expr), if is_statement { form } else { format!("({form})") });
        }
    }

    /// The statements that can be repeated, or put under a condition.
    fn actions(&self) -> Vec<Range<usize>> {
        let is_action = |statement: &&Stmt| {
            matches!(statement, Stmt::Expr(Expr::Assign(_) | Expr::Binary(_) | Expr::MethodCall(_), Some(_)))
        };
        self.parts.statements.iter().filter(is_action).map(span).collect()
    }

    fn dead_code(&mut self) {
        for action in self.actions() {
            let own = &self.text[action.clone()];
            let dead = self.pick([
                format!("if false {{ {own} {own} }} "),
                format!("if 3u8 > 200 {{ {own} }} "),
                format!("if false {{ let mut dead_i: u8 = 0; while dead_i < 3 {{ {own} dead_i += 1; }} }} "),
                String::new(),
            ]);
            self.insert(action.start, dead);
        }
    }

    fn opaque_predicates(&mut self) {
        for at in self.parts.openings.clone() {
            let odd = 2 * self.random.u32(2..40) + 1;
            self.insert(at, format!(" let opaque: u32 = {odd};"));
        }
        for action in self.actions() {
            let own = &self.text[action.clone()];
            let test = self.pick(
                ["opaque % 2 == 1", "opaque > 3 || opaque == 0", "(opaque + 1) * 2 != 7", "opaque / 2 < opaque"]
                    .map(String::from),
            );
            let form = self.pick([
                format!("if {test} {{ {own} }}"),
                format!("if !({test}) {{ {own} {own} }} else {{ {own} }}"),
                own.to_owned(),
            ]);
            self.put(action, form);
        }
    }

    fn damage(&mut self, kind: &str) -> Result<()> {
        let (invariant, end) =
            self.random.choice(self.parts.invariants.clone()).context("the file has no invariant")?;
        let own = self.of(&invariant).to_owned();
        let changed = |pairs: &[(&str, &str)]| {
            pairs.iter().find(|pair| own.contains(pair.0)).map(|pair| own.replacen(pair.0, pair.1, 1))
        };
        let weaker = if own.starts_with("forall") {
            &[("0 <=", "1 <="), ("0<=", "1<=")][..]
        } else {
            &[(" <= ", " <= 1 + "), (" < ", " <= "), (".len() == ", ".len() >= ")]
        };
        let new = match kind {
            "delete" => String::new(),
            "weaken" => changed(weaker).unwrap_or(format!("vstd::pervasive::arbitrary::<bool>() ==> ({own})")) + ",",
            _ => {
                changed(&[(" == ", " != "), (" <= ", " < ")])
                    .filter(|_| self.random.bool())
                    .unwrap_or(format!("!({own})"))
                    + ","
            }
        };
        self.put(span(&invariant).start..end, new);
        Ok(())
    }

    fn bug(&mut self) -> Result<()> {
        let mut changes: Vec<(Range<usize>, String)> =
            self.actions().into_iter().map(|action| (action, String::new())).collect();
        for expr in &self.parts.exprs {
            match expr {
                Expr::Binary(binary) => {
                    let swaps = [
                        ("+", "-"),
                        ("-", "+"),
                        ("*", "+"),
                        ("%", "/"),
                        ("<", "<="),
                        ("<=", "<"),
                        (">", "<"),
                        (">=", ">"),
                        ("==", "!="),
                        ("!=", "=="),
                        ("&&", "||"),
                        ("||", "&&"),
                    ];
                    changes.extend(
                        swaps
                            .iter()
                            .filter(|swap| swap.0 == self.of(&binary.op))
                            .map(|swap| (span(&binary.op), swap.1.into())),
                    );
                }
                Expr::Lit(literal) => match &literal.lit {
                    Lit::Int(number) => {
                        changes.push((span(expr), format!("{}{}", number.base10_parse::<u128>()? + 1, number.suffix())))
                    }
                    Lit::Bool(truth) => changes.push((span(expr), (!truth.value).to_string())),
                    _ => {}
                },
                _ => {}
            }
        }
        let (range, text) = self.random.choice(changes).context("the file has no code to change")?;
        self.put(range, text);
        Ok(())
    }
}

fn main() -> Result<()> {
    let arguments: Vec<String> = std::env::args().skip(1).collect();
    let [kind, seed, path] = &arguments[..] else { bail!("usage: variants KIND SEED FILE") };
    let text = std::fs::read_to_string(path)?;
    let mut variant = Variant {
        text: &text,
        parts: Parts::of(&text)?,
        random: fastrand::Rng::with_seed(seed.parse()?),
        edits: Vec::new(),
    };
    match &**kind {
        "renaming" => variant.renaming()?,
        "dead-variables" => variant.dead_variables(),
        "substitution" => variant.substitution(),
        "dead-code" => variant.dead_code(),
        "opaque-predicates" => variant.opaque_predicates(),
        "delete" | "weaken" | "falsify" => variant.damage(kind)?,
        "bug" => variant.bug()?,
        _ => bail!(
            "the kinds are renaming, dead-variables, substitution, dead-code, opaque-predicates, delete, weaken, falsify and bug"
        ),
    }
    print!("{}", Edit::apply(&text, &variant.edits));
    Ok(())
}
