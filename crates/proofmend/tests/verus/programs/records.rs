use vstd::prelude::*;

verus! {

use std::collections::{HashMap, HashSet};

broadcast use vstd::std_specs::hash::group_hash_axioms;

struct Stack {
    items: Vec<u64>,
    limit: u64,
}

enum Token {
    Number(u8),
    Plus,
}

impl Stack {
    spec fn is_valid(&self) -> bool {
        forall|i: int| 0 <= i < self.items.len() ==> self.items[i] <= self.limit
    }

    fn clamp(&mut self)
        ensures
            final(self).is_valid(),
            final(self).limit == old(self).limit,
            final(self).items.len() == old(self).items.len(),
    {
        let mut i = 0;
        while i < self.items.len() {
            if self.items[i] > self.limit {
                self.items.set(i, self.limit);
            }
            i += 1;
        }
    }

    fn drain(&mut self) -> (count: usize)
        ensures count == old(self).items.len(), final(self).items.len() == 0,
    {
        let mut count = 0;
        while self.items.len() > 0 {
            self.items.pop();
            count += 1;
        }
        count
    }
}

fn numbers(tokens: &Vec<Token>) -> (count: usize)
    ensures
        count <= tokens.len(),
        count == 0 ==> forall|i: int| 0 <= i < tokens.len() ==> tokens[i] is Plus,
{
    let mut count = 0;
    let mut i = 0;
    while i < tokens.len() {
        match &tokens[i] {
            Token::Number(_) => count += 1,
            Token::Plus => {}
        }
        i += 1;
    }
    count
}

fn collect(v: &Vec<u32>) -> (set: HashSet<u32>)
    ensures forall|i: int| 0 <= i < v.len() ==> set@.contains(#[trigger] v[i]),
{
    let mut set = HashSet::new();
    for i in 0..v.len() {
        set.insert(v[i]);
    }
    set
}

fn squares(n: u16) -> (map: HashMap<u16, u32>)
    ensures forall|k: u16| k < n ==> #[trigger] map@.contains_key(k) && map@[k] == k + 1,
{
    let mut map = HashMap::new();
    let mut i: u16 = 0;
    while i < n {
        map.insert(i, i as u32 + 1);
        i += 1;
    }
    map
}

fn zeros(rows: usize, columns: usize) -> (grid: Vec<Vec<u8>>)
    ensures
        grid.len() == rows,
        forall|r: int| 0 <= r < rows ==> (#[trigger] grid[r]).len() == columns,
        forall|r: int, c: int| 0 <= r < rows && 0 <= c < columns ==> #[trigger] grid[r][c] == 0,
{
    let mut grid: Vec<Vec<u8>> = Vec::new();
    while grid.len() < rows {
        let mut row: Vec<u8> = Vec::new();
        while row.len() < columns {
            row.push(0);
        }
        grid.push(row);
    }
    grid
}

}

fn main() {}
