use vstd::prelude::*;

verus! {

fn selection(v: &mut Vec<i32>)
    ensures
        final(v).len() == old(v).len(),
        forall|i: int, j: int| 0 <= i < j < final(v).len() ==> final(v)[i] <= final(v)[j],
{
    let mut done = 0;
    while done < v.len() {
        let mut least = done;
        let mut next = done + 1;
        while next < v.len() {
            if v[next] < v[least] {
                least = next;
            }
            next += 1;
        }
        let (a, b) = (v[done], v[least]);
        v.set(done, b);
        v.set(least, a);
        done += 1;
    }
}

fn insertion(v: &mut Vec<u32>)
    ensures forall|i: int, j: int| 0 <= i < j < final(v).len() ==> final(v)[i] <= final(v)[j],
{
    let mut done = 0;
    while done < v.len() {
        let mut hole = done;
        while hole > 0 && v[hole - 1] > v[hole] {
            let moved = v[hole - 1];
            v[hole - 1] = v[hole];
            v[hole] = moved;
            hole -= 1;
        }
        done += 1;
    }
}

fn reversed(v: &Vec<u8>) -> (out: Vec<u8>)
    ensures out@ == v@.reverse(),
{
    let mut out = Vec::new();
    let mut left = v.len();
    while left > 0 {
        left -= 1;
        out.push(v[left]);
    }
    out
}

fn running_max(v: &Vec<i64>) -> (out: Vec<i64>)
    ensures
        out.len() == v.len(),
        forall|i: int, j: int| 0 <= j <= i < v.len() ==> v[j] <= out[i],
{
    let mut out: Vec<i64> = Vec::new();
    let mut best = i64::MIN;
    for i in 0..v.len() {
        if v[i] > best {
            best = v[i];
        }
        out.push(best);
    }
    out
}

}

fn main() {}
