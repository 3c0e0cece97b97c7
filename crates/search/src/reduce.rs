//! Probabilistic delta debugging (Wang, Shen, Chen, Xiong and Zhang, 2021).

/// The first guess at the chance that an item is needed.
const PRIOR: f32 = 0.25;

/// The items that are left once those are gone without which the rest still `works`.
///
/// Each try leaves out the items that promise the greatest expected saving, and a failure makes them likelier needed.
pub fn probdd<T: Clone>(items: Vec<T>, mut works: impl FnMut(&[T]) -> bool) -> Vec<T> {
    let mut items: Vec<(T, f32)> = items.into_iter().map(|item| (item, PRIOR)).collect();
    loop {
        let mut doubtful: Vec<usize> = (0..items.len()).filter(|&at| items[at].1 < 0.999).collect();
        doubtful.sort_by(|&a, &b| items[a].1.total_cmp(&items[b].1));
        let (mut out, mut chance) = (Vec::new(), 1.0);
        for at in doubtful {
            let next = chance * (1.0 - items[at].1);
            if (out.len() + 1) as f32 * next < out.len() as f32 * chance {
                break;
            }
            out.push(at);
            chance = next;
        }
        let kept: Vec<(T, f32)> = (0..items.len()).filter(|at| !out.contains(at)).map(|at| items[at].clone()).collect();
        let rest: Vec<T> = kept.iter().map(|item| item.0.clone()).collect();
        if out.is_empty() {
            return rest;
        } else if works(&rest) {
            items = kept;
        } else {
            out.into_iter().for_each(|at| items[at].1 /= 1.0 - chance);
        }
    }
}

#[cfg(test)]
mod tests {
    #[test]
    fn just_the_needed_items_are_left() {
        for needed in 0..256u32 {
            let wanted: Vec<u32> = (0..8).filter(|bit| needed >> bit & 1 == 1).collect();
            assert_eq!(super::probdd((0..8).collect(), |rest| wanted.iter().all(|item| rest.contains(item))), wanted);
        }
    }
}
