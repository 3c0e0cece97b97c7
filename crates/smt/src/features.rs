//! What a query looks like, from one pass over its text. Names, comments and the declared logic play no part.

use crate::script::{Token, tokens};

/// Of a longer text, this many bytes at each end are read.
const END_BYTES: usize = 1 << 20;

/// What is counted.
#[derive(Clone, Copy, PartialEq)]
enum Mark {
    Assertion,
    Declaration,
    Definition,
    Let,
    And,
    Or,
    Not,
    Implies,
    Ite,
    Equal,
    Compare,
    Add,
    Multiply,
    Divide,
    BitLogic,
    BitSum,
    BitProduct,
    BitSlice,
    BitCompare,
    Application,
    Number,
    BoolSort,
    // The rest tell theories apart.
    IntSort,
    RealSort,
    BitSort,
    Nonlinear,
    Quantifier,
    Array,
    Datatype,
    Float,
    Text,
}

const MARKS: usize = Mark::Text as usize + 1;
const THEORIES: usize = Mark::IntSort as usize;
pub const COUNT: usize = 1 + MARKS + (MARKS - THEORIES);

/// The kind of an operator, as a number below [`OPERATORS`].
pub fn operator(head: &[u8]) -> usize {
    of_head(head) as usize
}

pub const OPERATORS: usize = MARKS;

fn of_head(head: &[u8]) -> Mark {
    match head {
        b"assert" => Mark::Assertion,
        b"declare-fun" | b"declare-const" | b"declare-sort" => Mark::Declaration,
        b"declare-datatype" | b"declare-datatypes" => Mark::Datatype,
        b"let" => Mark::Let,
        b"and" => Mark::And,
        b"or" | b"xor" => Mark::Or,
        b"not" => Mark::Not,
        b"=>" => Mark::Implies,
        b"ite" => Mark::Ite,
        b"=" | b"distinct" => Mark::Equal,
        b"<" | b"<=" | b">" | b">=" => Mark::Compare,
        b"+" | b"-" => Mark::Add,
        b"*" | b"^" => Mark::Multiply,
        b"/" | b"div" | b"mod" | b"rem" => Mark::Divide,
        b"forall" | b"exists" => Mark::Quantifier,
        b"select" | b"store" | b"Array" => Mark::Array,
        b"bvadd" | b"bvsub" | b"bvneg" => Mark::BitSum,
        b"bvmul" | b"bvudiv" | b"bvsdiv" | b"bvurem" | b"bvsrem" | b"bvsmod" => Mark::BitProduct,
        b"concat" | b"_" => Mark::BitSlice,
        [b'b', b'v', b'u' | b's', b'l' | b'g', _] => Mark::BitCompare,
        [b'b', b'v', ..] => Mark::BitLogic,
        [b'f', b'p', b'.', ..] => Mark::Float,
        [b's', b't', b'r', b'.', ..] | [b's', b'e', b'q', b'.', ..] => Mark::Text,
        _ if head.starts_with(b"define-") => Mark::Definition,
        _ => Mark::Application,
    }
}

fn of_argument(atom: &[u8]) -> Option<Mark> {
    match atom {
        [b'0'..=b'9' | b'#', ..] => Some(Mark::Number),
        b"Bool" => Some(Mark::BoolSort),
        b"Int" => Some(Mark::IntSort),
        b"Real" => Some(Mark::RealSort),
        b"BitVec" => Some(Mark::BitSort),
        _ => None,
    }
}

/// The broad kinds of query, for which different tactics are worth a try.
#[derive(Debug, Clone, Copy, PartialEq)]
pub enum Theory {
    Quantified,
    Bits,
    NonlinearIntegers,
    NonlinearReals,
    Linear,
}

#[derive(Debug, Clone)]
pub struct Features([u32; MARKS]);

impl Features {
    pub fn of(text: &[u8]) -> Self {
        let mut counts = [0; MARKS];
        let (front, back) = text.split_at(text.len().min(END_BYTES));
        for part in [front, &back[back.len().saturating_sub(END_BYTES)..]] {
            // For each open bracket, its operator and how many of its arguments are not constants.
            let (mut open, mut is_head) = (vec![(Mark::Application, 0)], false);
            for token in tokens(part) {
                let mut varies = false;
                match token {
                    Token::Open => open.push((Mark::Application, 0)),
                    Token::Atom(head) if is_head => {
                        open.last_mut().expect("a bracket is open").0 = of_head(head);
                        counts[of_head(head) as usize] += 1;
                    }
                    Token::Atom(atom) => {
                        of_argument(atom).into_iter().for_each(|mark| counts[mark as usize] += 1);
                        varies = !atom[0].is_ascii_digit();
                    }
                    Token::Close => {
                        let Some((mark, variables)) = open.pop() else { continue };
                        counts[Mark::Nonlinear as usize] += u32::from(mark == Mark::Multiply && variables > 1);
                        varies = variables > 0;
                    }
                }
                open.last_mut().into_iter().for_each(|parent| parent.1 += u32::from(varies));
                is_head = token == Token::Open;
            }
        }
        Self(counts)
    }

    pub fn theory(&self) -> Theory {
        let count = |mark: Mark| self.0[mark as usize];
        match () {
            _ if count(Mark::Quantifier) > 0 => Theory::Quantified,
            _ if count(Mark::BitSort) + count(Mark::Float) > 0 => Theory::Bits,
            _ if count(Mark::Nonlinear) == 0 => Theory::Linear,
            _ if count(Mark::RealSort) > count(Mark::IntSort) => Theory::NonlinearReals,
            _ => Theory::NonlinearIntegers,
        }
    }

    /// Numbers whose distance says how alike two queries are: the size, each share of it, and the theories in use.
    pub fn point(&self) -> Vec<f32> {
        let size = 1.0 + self.0.iter().sum::<u32>() as f32;
        let shares = self.0.iter().map(|&count| 0.5 * (300.0 * count as f32 / size).ln_1p());
        let weight = |mark: usize| {
            if [Mark::BitSort, Mark::Nonlinear, Mark::Quantifier].iter().any(|&major| major as usize == mark) {
                4.5
            } else {
                1.5
            }
        };
        let theories = (THEORIES..MARKS).map(|mark| weight(mark) * f32::from(self.0[mark] > 0));
        [size.ln()].into_iter().chain(shares).chain(theories).collect()
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_product_is_nonlinear_only_with_two_unknowns() {
        let theory =
            |term: &str| Features::of(format!("(declare-const x Int)(assert (> {term} 0))").as_bytes()).theory();
        assert_eq!(theory("(* (- 2) (+ x 1))"), Theory::Linear);
        assert_eq!(theory("(* x (+ x 1))"), Theory::NonlinearIntegers);
        assert_eq!(Features::of(b"))) x").point().len(), COUNT);
    }
}
