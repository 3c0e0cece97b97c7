//! The tactic names that the predictor chooses among, and how a written tactic maps to one.

use crate::lexer;

macro_rules! stems {
    ($($stem:ident $text:literal $($alias:literal)*,)*) => {
        /// A tactic without its argument. A model numbers them in this order, so new ones go last.
        #[derive(Debug, Clone, Copy, PartialEq, Eq, Hash)]
        pub enum Stem { $(#[doc = $text] $stem),* }

        impl Stem {
            /// Every stem, by its number.
            pub const ALL: &[Stem] = &[$(Stem::$stem),*];

            /// The tactic, with `{}` for its argument and `{in}` for a hypothesis that it changes.
            pub fn template(self) -> &'static str {
                match self { $(Stem::$stem => $text),* }
            }

            fn named(word: &str) -> Option<Self> {
                match word { $($($alias => Some(Stem::$stem),)*)* _ => None }
            }
        }
    };
}

stems! {
    Apply "apply {}" "apply" "eapply" "exact" "refine" "rapply" "eexact",
    Rewrite "rewrite {}" "rewrite" "erewrite" "setoid_rewrite",
    RewriteBack "rewrite <- {}",
    ApplyIn "apply {} in {in}",
    RewriteIn "rewrite {} in {in}",
    RewriteBackIn "rewrite <- {} in {in}",
    Pose "pose proof {}" "pose" "specialize" "have" "assert",
    Destruct "destruct {}" "destruct" "edestruct" "case" "case_eq" "decompose",
    Induction "induction {}" "induction" "elim",
    Inversion "inversion {}; subst" "inversion" "inversion_clear" "inv" "injection",
    Revert "revert {}" "revert" "generalize",
    Exists "exists {}" "exists",
    Unfold "unfold {}" "unfold",
    UnfoldIn "unfold {} in *",
    Intros "intros" "intros" "intro" "move",
    Simpl "simpl" "simpl" "cbn",
    SimplIn "simpl in *",
    Red "red" "red" "hnf",
    Split "split" "split",
    Constructor "constructor" "constructor" "econstructor",
    Left "left" "left",
    Right "right" "right",
    Eexists "eexists" "eexists",
    Exfalso "exfalso" "exfalso" "absurd" "elimtype",
    Symmetry "symmetry" "symmetry",
    Congruent "f_equal" "f_equal" "congr",
    Subst "subst" "subst",
    Intuition "intuition auto" "intuition" "tauto",
    Auto "auto" "auto" "trivial" "assumption",
    Eauto "eauto" "eauto" "eassumption",
    Hints "auto with *",
    Easy "easy" "easy" "done" "reflexivity" "contradiction",
    Congruence "congruence" "congruence" "discriminate",
    Firstorder "firstorder" "firstorder" "naive_solver",
    Arithmetic "lia" "lia" "nia" "omega" "lra" "nra",
    Ring "ring" "ring" "field",
}

impl Stem {
    /// Whether it needs an argument.
    pub fn takes_argument(self) -> bool {
        self as u8 <= Self::UnfoldIn as u8
    }

    /// The bits of these stems.
    pub fn mask(stems: &[Stem]) -> u64 {
        stems.iter().fold(0, |mask, &stem| mask | 1 << stem as u8)
    }
}

/// What a written tactic does first.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub struct Label<'t> {
    /// The tactic.
    pub stem: Stem,
    /// The first name or number in its argument.
    pub argument: Option<&'t str>,
}

/// Reads the first action of a tactic in Ltac or ssreflect.
pub fn label(tactic: &str) -> Option<Label<'_>> {
    const WRAPPERS: &[&str] = &["by", "now", "try", "repeat", "progress", "simple", "(", "unshelve", "abstract"];
    let first = lexer::split_outside(tactic, ";")[0];
    let tokens: Vec<&str> = lexer::tokens(first).map(|token| token.1).skip_while(|t| WRAPPERS.contains(t)).collect();
    let (&word, rest) = tokens.split_first()?;
    let mut stem = if word == "[" { Stem::Easy } else { Stem::named(word)? };
    let elsewhere = rest.windows(2).any(|pair| pair[0] == "in" && pair[1] != "|");
    // What stands in braces or square brackets selects occurrences, and what follows `=>` or `as` is new.
    let mut depth = 0;
    let arrow = rest.windows(2).position(|pair| pair == ["=", ">"] || pair[0] == "as").unwrap_or(rest.len());
    let mut rest: Vec<&str> = rest[..arrow].to_vec();
    rest.retain(|&token| {
        depth += i32::from(token == "{" || token == "[");
        let outside = depth == 0;
        depth -= i32::from(token == "}" || token == "]");
        outside
    });
    let defined = rest.windows(2).position(|pair| pair == [":", "="]);
    match word {
        "have" | "assert" => rest.drain(..defined? + 2).for_each(drop),
        "pose" => rest.drain(..rest.iter().position(|&token| token == "proof")? + 1).for_each(drop),
        _ => {}
    }
    let is_argument = |token: &&str| {
        let number = stem == Stem::Exists && token.starts_with(|c: char| c.is_ascii_digit());
        number || lexer::is_name(token) && !["dependent", "proj1", "proj2"].contains(token)
    };
    let at = rest.iter().position(is_argument);
    let before = &rest[..at.unwrap_or(rest.len())];
    let backwards = before.contains(&"-") && !before.contains(&">");
    stem = match stem {
        Stem::Rewrite if before.windows(2).any(|pair| pair == ["/", "="]) => Stem::Simpl,
        Stem::Rewrite if before.last() == Some(&"/") && !backwards => Stem::Unfold,
        Stem::Rewrite if backwards => Stem::RewriteBack,
        Stem::Intros if before.contains(&":") => Stem::Revert,
        Stem::Revert if before.contains(&"(") => Stem::Pose,
        Stem::Auto if rest.contains(&"with") => Stem::Hints,
        Stem::Auto | Stem::Eauto if rest.first() == Some(&"using") => {
            return Some(Label { stem: Stem::Apply, argument: rest.get(1).copied() });
        }
        stem => stem,
    };
    stem = match stem {
        Stem::Apply if elsewhere => Stem::ApplyIn,
        Stem::Rewrite if elsewhere => Stem::RewriteIn,
        Stem::RewriteBack if elsewhere => Stem::RewriteBackIn,
        Stem::Unfold if elsewhere => Stem::UnfoldIn,
        Stem::Simpl if elsewhere => Stem::SimplIn,
        stem => stem,
    };
    Some(Label { stem, argument: at.map(|at| rest[at]).filter(|_| stem.takes_argument()) })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn tactics_of_both_styles_get_their_stem_and_argument() {
        use Stem::*;
        for (tactic, stem, argument) in [
            ("now rewrite <- (Nat.add_comm a), b; auto", RewriteBack, Some("Nat.add_comm")),
            ("by rewrite -{2}[x]addn0 in H", RewriteBackIn, Some("addn0")),
            ("rewrite -> H in |- *", Rewrite, Some("H")),
            ("rewrite /f", Unfold, Some("f")),
            ("elim: n => [|n IH]", Induction, Some("n")),
            ("move=> a b", Intros, None),
            ("assert (K := le_n 0)", Pose, Some("le_n")),
            ("auto with arith", Hints, None),
            ("exists 0", Exists, Some("0")),
        ] {
            assert_eq!(label(tactic), Some(Label { stem, argument }), "{tactic}");
        }
        assert_eq!(label("assert (K : a = b)"), None);
        assert!(Stem::ALL.len() <= proofmend_learn::MAX_ACTIONS);
    }
}
