use vstd::prelude::*;

verus! {

spec fn factorial(n: nat) -> nat
    decreases n,
{
    if n == 0 { 1 } else { n * factorial((n - 1) as nat) }
}

spec fn gcd(a: nat, b: nat) -> nat
    decreases b,
{
    if b == 0 { a } else { gcd(b, a % b) }
}

spec fn total(s: Seq<u32>) -> int
    decreases s.len(),
{
    if s.len() == 0 { 0 } else { s[0] + total(s.skip(1)) }
}

fn times(a: u32, b: u32) -> (product: u64)
    ensures product == a * b,
{
    let mut product = 0u64;
    let mut count = 0;
    while count < b {
        product += a as u64;
        count += 1;
    }
    product
}

fn gauss(n: u32) -> (sum: u64)
    requires n < 10000,
    ensures 2 * sum == n * (n + 1),
{
    let mut sum: u64 = 0;
    let mut i: u32 = 0;
    while i < n {
        i += 1;
        sum += i as u64;
    }
    sum
}

fn root(n: u32) -> (r: u32)
    ensures r * r <= n < (r + 1) * (r + 1),
{
    let mut r: u32 = 0;
    while (r as u64 + 1) * (r as u64 + 1) <= n as u64 {
        r += 1;
    }
    r
}

fn divide(n: u32, d: u32) -> (result: (u32, u32))
    requires d > 0,
    ensures result.0 * d + result.1 == n, result.1 < d,
{
    let mut quotient = 0;
    let mut rest = n;
    while rest >= d {
        rest -= d;
        quotient += 1;
    }
    (quotient, rest)
}

fn euclid(a: u64, b: u64) -> (g: u64)
    ensures g == gcd(a as nat, b as nat),
{
    let (mut x, mut y) = (a, b);
    while y != 0 {
        let rest = x % y;
        x = y;
        y = rest;
    }
    x
}

fn add_up(v: &Vec<u32>) -> (sum: u64)
    requires v.len() < 1000,
    ensures sum == total(v@),
{
    let mut sum = 0u64;
    for i in 0..v.len() {
        sum += v[i] as u64;
    }
    sum
}

fn low_byte(x: u32) -> (y: u32)
    ensures y < 256, y <= x,
{
    x & 0xff
}

fn count_down(n: u32, steps: u32) -> (all: u32)
    requires n + steps <= 1000,
    ensures all == n + steps,
{
    if n == 0 { steps } else { count_down(n - 1, steps + 1) }
}

proof fn factorial_is_positive(n: nat)
    ensures factorial(n) >= 1,
{
}

}

fn main() {}
