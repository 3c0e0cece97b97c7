//! Text to the syntax trees of `verus_syn`, within limits of size and nesting.

use proc_macro2::{Spacing, TokenStream, TokenTree};
use proofmend_core::Diagnostic;
use verus_syn::spanned::Spanned;
use verus_syn::{File, Item, Macro};

use super::Span;

/// The most bytes of a file.
const MAX_BYTES: usize = 8 << 20;
/// The most brackets around a token.
const MAX_BRACKETS: usize = 256;
/// The most operators and keywords that may nest in one expression.
const MAX_OPERATORS: usize = 2000;
/// The parser recurses, and this much stack holds what the limits allow.
pub const STACK_BYTES: usize = 256 << 20;

pub fn span(node: &impl Spanned) -> Span {
    node.span().byte_range()
}

fn fault(span: Span, message: impl ToString) -> Diagnostic {
    Diagnostic { span, message: message.to_string() }
}

/// The tokens of `text`, whose places are bytes of it.
fn tokens(text: &str) -> Result<TokenStream, Diagnostic> {
    if text.len() > MAX_BYTES {
        return Err(fault(0..0, format!("the file is over the limit of {} MB for Verus", MAX_BYTES >> 20)));
    }
    let unmarked = text.strip_prefix('\u{feff}').map(|rest| format!("   {rest}"));
    let stream: TokenStream = unmarked.as_deref().unwrap_or(text).parse().map_err(|error: proc_macro2::LexError| {
        fault(error.span().byte_range(), "a bracket, quote or comment is not closed, or a character is not Rust's")
    })?;
    let mut open = vec![(stream.clone(), 0, 0)];
    while let Some((group, brackets, outer)) = open.pop() {
        let (mut operators, mut after_block, mut bars) = (outer, false, 0);
        for token in group {
            let starts_anew =
                after_block && !matches!(&token, TokenTree::Ident(word) if word == "else" || word == "as");
            after_block = false;
            match &token {
                TokenTree::Group(inner) => {
                    after_block = inner.delimiter() == proc_macro2::Delimiter::Brace;
                    operators += 1;
                    open.push((inner.stream(), brackets + 1, operators));
                }
                TokenTree::Punct(mark) if mark.as_char() == ';' => (operators, bars) = (outer, 0),
                // Commas within the parameters of closures and generics do not end their nesting.
                TokenTree::Punct(mark) if mark.as_char() == ',' => operators = outer + bars,
                TokenTree::Punct(mark) => {
                    operators += usize::from(mark.spacing() == Spacing::Alone || "!&*-|<".contains(mark.as_char()));
                    bars += usize::from("|<".contains(mark.as_char()));
                }
                TokenTree::Ident(_) if starts_anew => (operators, bars) = (outer, 0),
                TokenTree::Ident(word) => {
                    operators += usize::from(["return", "break", "as", "if", "match"].iter().any(|key| word == key));
                }
                TokenTree::Literal(_) => {}
            }
            if brackets > MAX_BRACKETS || operators > MAX_OPERATORS {
                let message =
                    format!("nesting is over the limit of {MAX_BRACKETS} brackets or {MAX_OPERATORS} operators");
                return Err(fault(token.span().byte_range().start..token.span().byte_range().start, message));
            }
        }
    }
    Ok(stream)
}

/// Any one piece of syntax.
pub fn piece<T: verus_syn::parse::Parse>(text: &str) -> Result<T, Diagnostic> {
    verus_syn::parse2(tokens(text)?).map_err(|error| fault(error.span().byte_range(), error))
}

/// What is inside an item, if it is a call of `verus!`.
pub fn verus_block(item: &Item) -> Option<Result<File, Diagnostic>> {
    let Item::Macro(item) = item else { return None };
    let inside = || verus_syn::parse2(verus_syn::rejoin_tokens(item.mac.tokens.clone()));
    is_verus(&item.mac).then(|| inside().map_err(|error| fault(error.span().byte_range(), error)))
}

pub fn is_verus(call: &Macro) -> bool {
    call.path.segments.last().is_some_and(|last| last.ident == "verus")
}
