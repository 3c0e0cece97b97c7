// The loop has no invariant yet.
use vstd::prelude::*;

verus! {

fn largest(items: &Vec<i32>) -> (best: i32)
    requires
        items.len() > 0,
    ensures
        forall|k: int| 0 <= k < items.len() ==> items[k] <= best,
        items@.contains(best),
{
    let mut best = items[0];
    let mut next = 1;
    while next < items.len() {
        if items[next] > best {
            best = items[next];
        }
        next += 1;
    }
    best
}

}

fn main() {}
