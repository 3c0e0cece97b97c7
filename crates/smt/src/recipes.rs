//! What learning starts from: tactics that keep a goal's satisfiability, and parameters that only steer the search.
//!
//! Z3 has many more, but some change what a formula means, and others are known for wrong answers.

use crate::features::Theory::{self, Bits, Linear, NonlinearIntegers, NonlinearReals, Quantified};
use crate::lane::{Lane, sequence};

const ALL: &[Theory] = &[Quantified, Bits, NonlinearIntegers, NonlinearReals, Linear];
const NONLINEAR: &[Theory] = &[NonlinearIntegers, NonlinearReals];
const ARITHMETIC: &[Theory] = &[NonlinearIntegers, NonlinearReals, Linear];

/// Sequences that are worth a try.
const SEQUENCES: &[(&[Theory], &str)] = &[
    (ALL, "smt"),
    (ALL, "simplify; solve-eqs; smt"),
    (ALL, "simplify; propagate-values; solve-eqs; elim-uncnstr; simplify; smt"),
    (ALL, "simplify; smt relevancy=0 auto_config=false"),
    (&[Quantified, NonlinearIntegers, NonlinearReals, Linear], "simplify; smt arith.solver=2"),
    (&[Bits, NonlinearIntegers, NonlinearReals, Linear], "simplify; sls-smt"),
    (ARITHMETIC, "simplify; propagate-values; ctx-simplify; solve-eqs; simplify arith_lhs=true som=true; smt"),
    (NONLINEAR, "qfnra-nlsat"),
    (NONLINEAR, "simplify; solve-eqs; smt arith.nl.delay=0 arith.nl.grobner=false arith.nl.horner=false"),
    (NONLINEAR, "simplify; propagate-values; solve-eqs; smt arith.nl.nra=false"),
    (NONLINEAR, "simplify; nla2bv nla2bv_bv_size=2; smt"),
    (&[NonlinearReals], "qfnra-nlsat inline_vars=true factor=false"),
    (&[NonlinearReals], "qfnra-nlsat variable_ordering_strategy=1"),
    (&[NonlinearReals], "qfnra-nlsat variable_ordering_strategy=3"),
    (&[NonlinearReals], "qfnra-nlsat variable_ordering_strategy=5 simple_check=true"),
    (&[NonlinearReals], "qfnra-nlsat shuffle_vars=true seed=7"),
    (&[NonlinearReals], "simplify som=true; smt arith.nl.delay=500 arith.nl.grobner=false"),
    (&[NonlinearIntegers], "simplify; add-bounds add_bound_lower=-30 add_bound_upper=30; smt"),
    (&[Linear], "simplify; smt arith.solver=2 auto_config=false relevancy=2"),
    (
        &[Linear],
        "simplify; propagate-values; ctx-simplify max_depth=30 max_steps=5000000; simplify pull_cheap_ite=true local_ctx=true local_ctx_limit=10000000; solve-eqs; elim-uncnstr; smt arith.solver=2",
    ),
    (&[Linear], "simplify; propagate-values; solve-eqs; simplify push_ite_arith=true pull_cheap_ite=true; smt"),
    (&[Linear], "propagate-values; solve-eqs; smt"),
    (
        &[Linear],
        "propagate-values; solve-eqs; ctx-simplify max_depth=30 max_steps=5000000; simplify pull_cheap_ite=true local_ctx=true; smt",
    ),
    (&[Linear], "simplify; solve-eqs; cofactor-term-ite; smt"),
    (&[Linear], "simplify; elim-term-ite; solve-eqs; smt relevancy=0"),
    (&[Linear], "simplify; propagate-ineqs; normalize-bounds; lia2pb; pb2bv; bit-blast; sat"),
    (&[Linear], "simplify; smt arith.solver=2 arith.eager_eq_axioms=false arith.propagate_eqs=false"),
    (&[Bits], "simplify; bit-blast; sat"),
    (&[Bits], "simplify; propagate-values; solve-eqs; elim-uncnstr; simplify; max-bv-sharing; bit-blast; aig; sat"),
    (&[Bits], "simplify; solve-eqs; reduce-bv-size; simplify; bit-blast; sat phase=always_false restart=luby"),
    (&[Bits], "simplify; solve-eqs; simplify; bit-blast; sat branching.heuristic=chb"),
    (&[Bits], "simplify; solve-eqs; bit-blast; simplify; smt"),
    (&[Bits], "simplify; propagate-values; solve-eqs; bvarray2uf; ackermannize_bv; simplify; bit-blast; sat"),
    (&[Bits], "simplify; solve-eqs; qfbv-sls"),
    (&[Quantified], "smt auto_config=false mbqi=false"),
    (&[Quantified], "simplify; solve-eqs; smt mbqi=false ematching=false"),
    (&[Quantified], "simplify; solve-eqs; smt mbqi=false qi.eager_threshold=1.0 qi.lazy_threshold=2.0"),
    (&[Quantified], "simplify; solve-eqs; smt mbqi=false qi.max_instances=2000"),
    (&[Quantified], "smt auto_config=false mbqi=false case_split=3 delay_units=true qi.eager_threshold=100.0"),
    (&[Quantified], "smt auto_config=false mbqi=false arith.solver=2 qi.eager_threshold=3.0"),
    (&[Quantified], "simplify; solve-eqs; smt auto_config=false mbqi=false arith.nl=false"),
    (&[Quantified], "simplify; macro-finder; simplify; solve-eqs; smt"),
    (&[Quantified], "simplify; qe-light; smt ematching=false"),
    (&[Quantified], "simplify; qe; smt"),
];

/// cvc5's flags, in the sets that are tried.
const CVC5: &[(&[Theory], &str)] = &[
    (ALL, ""),
    (&[Quantified], "--enum-inst"),
    (&[Quantified], "--simplification=none --decision=internal --enum-inst"),
    (&[Bits], "--bitblast=eager --bv-sat-solver=cadical"),
    (NONLINEAR, "--nl-ext-tplanes --decision=internal"),
    (NONLINEAR, "--nl-ext-tplanes --decision=justification"),
];

/// The bits of the unknowns and of their products, in the bit-vector problems that stand in for nonlinear integers.
/// One that is too narrow fails fast.
const WIDTHS: [(u32, u32); 9] = [(3, 64), (4, 4), (6, 6), (8, 8), (4, 10), (4, 12), (4, 14), (4, 16), (4, 20)];

/// How many quantified assertions the sifted lanes keep.
const KEPT: [usize; 4] = [0, 4, 12, 32];

/// Tactics that may be put before the last of a sequence.
const REWRITINGS: &[(&[Theory], &[&str])] = &[
    (ALL, &["simplify", "propagate-values", "solve-eqs", "elim-uncnstr", "ctx-simplify", "aig"]),
    (
        ARITHMETIC,
        &["propagate-ineqs", "purify-arith", "elim-term-ite", "cofactor-term-ite", "normalize-bounds", "tseitin-cnf"],
    ),
    (&[Linear], &["lia2card", "blast-term-ite", "fm"]),
    (NONLINEAR, &["factor"]),
    (&[Bits], &["max-bv-sharing", "reduce-bv-size", "ackermannize_bv", "bit-blast"]),
    (&[Quantified], &["qe-light", "der", "distribute-forall", "snf", "macro-finder", "quasi-macros"]),
];

/// For each tactic, `parameter=values`. One without values is a switch.
const KNOBS: &[(&str, &str)] = &[
    (
        "simplify",
        "som arith_lhs elim_and flat hoist_mul hoist_ite pull_cheap_ite push_ite_arith push_ite_bv local_ctx blast_distinct \
         eq2ineq mul2concat bv_sort_ac blast_select_store expand_select_store",
    ),
    ("solve-eqs", "context_solve ite_solver theory_solver solve_eqs_max_occs=2,8"),
    ("ctx-simplify", "max_depth=8,30 max_steps=100000,5000000"),
    ("nla2bv", "nla2bv_bv_size=1,2,3,4,5,6,7,8,10,12 nla2bv_max_bv_size=4,5,6,8,10,12,13,14,15,16,18,20,24"),
    (
        "smt",
        "random_seed=1,2,3,4 auto_config relevancy=0,1,2 phase_selection=0,1,2,5 restart_strategy=0,2 case_split=0,2,3 \
         restart_factor=1.05,1.5 arith.solver=2,6 arith.propagation_mode=0,2 arith.eager_eq_axioms arith.propagate_eqs \
         arith.random_initial_value arith.greatest_error_pivot arith.branch_cut_ratio=1,8 arith.nl.nra arith.nl.grobner \
         arith.nl.horner arith.nl.tangents arith.nl.order arith.nl.delay=0,100,1000 bv.delay mbqi ematching \
         qi.eager_threshold=1.0,3.0,100.0 qi.lazy_threshold=2.0,5.0 qi.max_instances=300,3000,30000 qi.max_multi_patterns=2 dt_lazy_splits=0,2",
    ),
    (
        "sat",
        "random_seed=1,2,3 phase=always_false,always_true,basic_caching,random restart=luby,geometric,static \
         restart.initial=20,200 branching.heuristic=chb gc=glue,dyn_psm variable_decay=102,105,120 random_freq=0.0,0.05 \
         elim_vars probing asymm_branch scc subsumption enable_pre_simplify ite_extra",
    ),
    (
        "qfnra-nlsat",
        "seed=1,2,3 shuffle_vars randomize reorder inline_vars factor simple_check lazy=1,2 minimize_conflicts \
         variable_ordering_strategy=1,2,3,4,5",
    ),
    (
        "sls-smt",
        "random_seed=1,2,3 arith_use_lookahead arith_use_clausal_lookahead arith_allow_plateau bv_use_lookahead",
    ),
];
/// The beginnings of the parameters that only some theories heed.
const SPECIAL: &[(&[Theory], &[&str])] = &[
    (NONLINEAR, &["arith.nl.", "hoist_mul"]),
    (&[Quantified, NonlinearIntegers, NonlinearReals, Linear], &["arith", "eq2ineq", "push_ite_arith"]),
    (&[Quantified, Bits], &["bv", "mul2concat", "push_ite_bv", "blast_select", "expand_select"]),
    (&[Quantified], &["qi.", "mbqi", "ematching", "dt_"]),
];

fn of<T: Copy>(table: &'static [(&[Theory], T)], theory: Theory) -> impl Iterator<Item = T> {
    table.iter().filter(move |row| row.0.contains(&theory)).map(|row| row.1)
}

pub fn lanes(theory: Theory) -> impl Iterator<Item = Lane> {
    let cvc5 = of(CVC5, theory).map(|flags| Lane::Cvc5(flags.split_whitespace().map(str::to_owned).collect()));
    let narrowed = WIDTHS.into_iter().filter(move |_| theory == NonlinearIntegers).map(|(unknowns, products)| {
        let widths = format!("nla2bv_bv_size={unknowns} nla2bv_max_bv_size={products}");
        Lane::Tactics(sequence(&format!("simplify; nla2bv {widths}; simplify; max-bv-sharing; bit-blast; sat")))
    });
    let sifted = KEPT.into_iter().filter(move |_| theory == Quantified).flat_map(|keep| {
        let z3 = Lane::Tactics(sequence("simplify; solve-eqs; smt mbqi=false"));
        [z3, Lane::Cvc5(Vec::new())].map(|lane| Lane::Sifted(keep, Box::new(lane)))
    });
    of(SEQUENCES, theory).map(|text| Lane::Tactics(sequence(text))).chain(cvc5).chain(sifted).chain(narrowed)
}

pub fn is_cvc5_flag(flag: &str) -> bool {
    CVC5.iter().any(|row| row.1.split_whitespace().any(|known| known == flag))
}

pub fn rewritings(theory: Theory) -> impl Iterator<Item = &'static str> {
    of(REWRITINGS, theory).flatten().copied()
}

/// Each parameter of a tactic that may be changed, with the values to try. A switch has none.
pub fn knobs(tactic: &str, theory: Theory) -> impl Iterator<Item = (&'static str, Vec<&'static str>)> {
    let all = KNOBS.iter().filter(move |row| row.0 == tactic).flat_map(|row| row.1.split_whitespace());
    let is_heeded = move |knob: &&str| {
        SPECIAL
            .iter()
            .find(|row| row.1.iter().any(|start| knob.starts_with(start)))
            .is_none_or(|row| row.0.contains(&theory))
    };
    all.filter(is_heeded).map(|knob| {
        knob.split_once('=').map_or((knob, Vec::new()), |(name, values)| (name, values.split(',').collect()))
    })
}
