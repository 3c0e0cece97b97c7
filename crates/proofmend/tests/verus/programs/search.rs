use vstd::prelude::*;

verus! {

spec fn sorted(s: Seq<u64>) -> bool {
    forall|i: int, j: int| 0 <= i <= j < s.len() ==> s[i] <= s[j]
}

fn bisect(v: &Vec<u64>, key: u64) -> (found: Option<usize>)
    requires sorted(v@),
    ensures match found {
        Some(at) => at < v.len() && v[at as int] == key,
        None => !v@.contains(key),
    },
{
    let mut low = 0;
    let mut high = v.len();
    while low < high {
        let middle = low + (high - low) / 2;
        if v[middle] == key {
            return Some(middle);
        } else if v[middle] < key {
            low = middle + 1;
        } else {
            high = middle;
        }
    }
    None
}

fn has_zero(v: &[i32]) -> (found: bool)
    ensures found == exists|i: int| 0 <= i < v.len() && v[i] == 0,
{
    let mut found = false;
    let mut i = 0;
    while i < v.len() {
        if v[i] == 0 {
            found = true;
            break;
        }
        i += 1;
    }
    found
}

fn first_gap(v: &Vec<u8>) -> (at: usize)
    ensures
        at <= v.len(),
        forall|i: int| 0 <= i < at ==> v[i] != 32,
        at < v.len() ==> v[at as int] == 32,
{
    let mut at = 0;
    loop {
        if at == v.len() || v[at] == 32 {
            break;
        }
        at += 1;
    }
    at
}

fn has_pair(v: &Vec<i16>, total: i32) -> (found: bool)
    ensures found == exists|i: int, j: int| 0 <= i < j < v.len() && v[i] + v[j] == total,
{
    for i in 0..v.len() {
        for j in i + 1..v.len() {
            if v[i] as i32 + v[j] as i32 == total {
                return true;
            }
        }
    }
    false
}

fn all_small(v: &Vec<u32>) -> (small: bool)
    ensures small <==> forall|i: int| 0 <= i < v.len() ==> v[i] < 10,
{
    let mut small = true;
    for item in v.iter() {
        if *item >= 10 {
            small = false;
        }
    }
    small
}

}

fn main() {}
