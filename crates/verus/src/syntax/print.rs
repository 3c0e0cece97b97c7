//! Terms as Verus text.

use std::fmt;

use super::{Bin, Binder, Op, Term, Var};

const LOOSEST: u8 = 0;
const COMPARISON: u8 = 5;
const CAST: u8 = 12;
const PREFIX: u8 = 13;
const POSTFIX: u8 = 14;

/// An operator's text, and how tightly it binds.
fn symbol(op: Bin) -> (&'static str, u8) {
    match op {
        Bin::Iff => ("<==>", 1),
        Bin::Implies => ("==>", 2),
        Bin::Or => ("||", 3),
        Bin::And => ("&&", 4),
        Bin::Eq => ("==", COMPARISON),
        Bin::Ne => ("!=", COMPARISON),
        Bin::Lt => ("<", COMPARISON),
        Bin::Le => ("<=", COMPARISON),
        Bin::Gt => (">", COMPARISON),
        Bin::Ge => (">=", COMPARISON),
        Bin::Same => ("=~=", COMPARISON),
        Bin::BitOr => ("|", 6),
        Bin::BitXor => ("^", 7),
        Bin::BitAnd => ("&", 8),
        Bin::Shl => ("<<", 9),
        Bin::Shr => (">>", 9),
        Bin::Add => ("+", 10),
        Bin::Sub => ("-", 10),
        Bin::Mul => ("*", 11),
        Bin::Div => ("/", 11),
        Bin::Rem => ("%", 11),
    }
}

/// Knows the names that bound variables got in place of ones that were taken.
#[derive(Default)]
struct Printer(Vec<(Var, String)>);

impl fmt::Display for Term {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str(&Printer::default().term(self, LOOSEST))
    }
}

/// The sides of `a < b` or `a <= b`.
fn ascent(term: &Term) -> Option<(Bin, &Term, &Term)> {
    term.binary().filter(|parts| matches!(parts.0, Bin::Lt | Bin::Le))
}

impl Printer {
    fn name(&self, var: &Var) -> String {
        self.0.iter().rfind(|named| named.0 == *var).map_or(var.name(), |named| &named.1).to_owned()
    }

    fn list(&mut self, terms: &[Term]) -> String {
        terms.iter().map(|term| self.term(term, LOOSEST)).collect::<Vec<_>>().join(", ")
    }

    /// In brackets if it binds less tightly than `least`.
    fn term(&mut self, term: &Term, least: u8) -> String {
        let (text, strength) = self.node(term);
        if strength < least { format!("({text})") } else { text }
    }

    /// The left side of `<`, where a type at its end would start type arguments.
    fn before_angle(&mut self, term: &Term, least: u8) -> String {
        let text = self.term(term, least);
        let is_type = |word: &str| word.chars().all(char::is_alphanumeric);
        if text.rsplit_once(" as ").is_some_and(|parts| is_type(parts.1)) { format!("({text})") } else { text }
    }

    /// Conjuncts, with `a <= b && b < c` as one chain.
    fn conjunction(&mut self, parts: &[Term]) -> String {
        let (mut text, mut last) = (String::new(), None::<&Term>);
        for part in parts {
            match ascent(part).filter(|ascent| Some(ascent.1) == last) {
                Some((op, _, right)) => {
                    text += &format!(" {} {}", symbol(op).0, self.before_angle(right, COMPARISON + 1))
                }
                None => {
                    text += if text.is_empty() { "" } else { " && " };
                    text += &match ascent(part) {
                        Some((op, left, right)) => {
                            let [left, right] = [left, right].map(|side| self.before_angle(side, COMPARISON + 1));
                            format!("{left} {} {right}", symbol(op).0)
                        }
                        None => self.term(part, COMPARISON),
                    };
                }
            }
            last = ascent(part).map(|ascent| ascent.2);
        }
        text
    }

    fn binder(&mut self, term: &Term, binder: Binder, vars: &[Var]) -> String {
        let (mut taken, depth): (Vec<String>, _) =
            (term.free().iter().map(|var| self.name(var)).collect(), self.0.len());
        let mut params = Vec::new();
        for var in vars {
            let names =
                (0..).map(|count| if count == 0 { var.name().to_owned() } else { format!("{}{count}", var.name()) });
            let name = names.into_iter().find(|name| !taken.contains(name)).expect("numbers never run out");
            params.push(if var.ty().is_known() { format!("{name}: {}", var.ty()) } else { name.clone() });
            taken.push(name.clone());
            self.0.push((var.clone(), name));
        }
        let triggers: String =
            term.args[1..].iter().map(|group| format!("#![trigger {}] ", self.list(&group.args))).collect();
        let word = ["forall", "exists", "choose", ""][binder as usize];
        let text = format!("{word}|{}| {triggers}{}", params.join(", "), self.term(&term.args[0], LOOSEST));
        self.0.truncate(depth);
        text
    }

    fn node(&mut self, term: &Term) -> (String, u8) {
        let args = &term.args;
        let postfix = match &term.op {
            Op::Int(value) if *value < 0 => return (value.to_string(), PREFIX),
            Op::Int(value) => value.to_string(),
            Op::Bool(value) => value.to_string(),
            Op::Var(var) => self.name(var),
            Op::Path(path) => path.to_string(),
            Op::Not | Op::Neg | Op::Deref | Op::Borrow(_) => {
                let sign =
                    [(Op::Not, "!"), (Op::Neg, "-"), (Op::Deref, "*")].into_iter().find(|pair| pair.0 == term.op);
                return (format!("{}{}", sign.map_or("&", |pair| pair.1), self.term(&args[0], PREFIX)), PREFIX);
            }
            Op::Trigger => return (format!("#[trigger] {}", self.term(&args[0], POSTFIX)), PREFIX),
            Op::Binary(Bin::And) => return (self.conjunction(&term.conjuncts()), symbol(Bin::And).1),
            Op::Binary(op) => {
                let (sign, strength) = symbol(*op);
                let left = strength + u8::from(strength <= COMPARISON && *op != Bin::Or);
                let left =
                    if sign.starts_with('<') { self.before_angle(&args[0], left) } else { self.term(&args[0], left) };
                let right = self.term(&args[1], strength + u8::from(*op != Bin::Implies));
                return (format!("{left} {sign} {right}"), strength);
            }
            Op::Cast(ty) => match args[0].op {
                Op::Int(code) if ty.is("char") => format!("{:?}", char::from_u32(code as u32).unwrap_or_default()),
                Op::Int(value) if value >= 0 && ty.is_integer() => format!("{value}{ty}"),
                _ => return (format!("{} as {ty}", self.term(&args[0], CAST)), CAST),
            },
            Op::Index => format!("{}[{}]", self.term(&args[0], POSTFIX), self.term(&args[1], LOOSEST)),
            Op::Field(name) => format!("{}.{name}", self.term(&args[0], POSTFIX)),
            Op::Arrow(name) => format!("{}->{name}", self.term(&args[0], POSTFIX)),
            Op::Is(name) => return (format!("{} is {name}", self.term(&args[0], POSTFIX)), COMPARISON),
            Op::View => format!("{}@", self.term(&args[0], POSTFIX)),
            Op::Call(path) => format!("{path}({})", self.list(args)),
            Op::Method(name) if name.is_empty() => {
                format!("{}({})", self.term(&args[0], POSTFIX), self.list(&args[1..]))
            }
            Op::Method(name) => format!("{}.{name}({})", self.term(&args[0], POSTFIX), self.list(&args[1..])),
            Op::Tuple => format!("({}{})", self.list(args), if args.len() == 1 { "," } else { "" }),
            Op::List(name) => format!("{name}{}[{}]", if name.is_empty() { "" } else { "!" }, self.list(args)),
            Op::Struct(path, fields) => {
                let label = |at: usize| fields.get(at).map_or("..".to_owned(), |field| format!("{field}: "));
                let parts: Vec<_> =
                    args.iter().enumerate().map(|(at, arg)| label(at) + &self.term(arg, LOOSEST)).collect();
                format!("({path} {{ {} }})", parts.join(", "))
            }
            Op::If => {
                let [condition, yes, no] = [0, 1, 2].map(|at| self.term(&args[at], LOOSEST));
                format!("(if {condition} {{ {yes} }} else {{ {no} }})")
            }
            Op::Match(patterns) => {
                let mut text = format!("(match {} {{", self.term(&args[0], LOOSEST));
                for (pattern, arm) in patterns.iter().zip(args[1..].chunks(2)) {
                    let guard = (arm[0].op != Op::Bool(true)).then(|| format!(" if {}", self.term(&arm[0], LOOSEST)));
                    text +=
                        &format!(" {}{} => {},", pattern.text, guard.unwrap_or_default(), self.term(&arm[1], LOOSEST));
                }
                text + " })"
            }
            Op::Test(pattern) => {
                return (format!("{} matches {}", self.term(&args[0], POSTFIX), pattern.text), COMPARISON);
            }
            Op::Bind(binder, vars) => return (self.binder(term, *binder, vars), LOOSEST),
            Op::Opaque(text) => format!("({text})"),
            _ => term.pure().map_or("..".to_owned(), |value| self.term(&value, POSTFIX)),
        };
        (postfix, POSTFIX)
    }
}
