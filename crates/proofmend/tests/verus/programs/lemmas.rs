use vstd::prelude::*;

verus! {

spec fn sum(s: Seq<int>) -> int
    decreases s.len(),
{
    if s.len() == 0 { 0 } else { sum(s.drop_last()) + s.last() }
}

spec fn double(n: nat) -> nat
    decreases n,
{
    if n == 0 { 0 } else { double((n - 1) as nat) + 2 }
}

#[verifier::opaque]
spec fn is_small(n: int) -> bool {
    n < 10
}

enum Tree {
    Leaf,
    Node(Box<Tree>, Box<Tree>),
}

spec fn leaves(t: Tree) -> nat
    decreases t,
{
    match t {
        Tree::Leaf => 1,
        Tree::Node(left, right) => leaves(*left) + leaves(*right),
    }
}

proof fn double_is_twice(n: nat)
    ensures double(n) == 2 * n,
{
}

proof fn sum_is_not_negative(s: Seq<int>)
    requires forall|i: int| 0 <= i < s.len() ==> s[i] >= 0,
    ensures sum(s) >= 0,
{
}

proof fn sum_of_both(a: Seq<int>, b: Seq<int>)
    ensures sum(a + b) == sum(a) + sum(b),
{
}

proof fn a_tree_has_a_leaf(t: Tree)
    ensures leaves(t) >= 1,
{
}

proof fn three_is_small()
    ensures is_small(3),
{
}

proof fn a_subset_is_no_larger(a: Set<int>, b: Set<int>)
    requires a.subset_of(b), b.finite(),
    ensures a.len() <= b.len(),
{
}

fn twice(n: u32) -> (m: u64)
    ensures m == double(n as nat),
{
    2 * n as u64
}

}

fn main() {}
