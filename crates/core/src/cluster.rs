//! Other machines, as a training sees them.

use std::time::Duration;

use anyhow::Result;

use crate::Source;

/// The files of the first wave, and the most by which a wave may outgrow all before it.
const WAVES: (usize, usize) = (8, 4);

/// Machines that do a training's slow work. All that they find comes back as artifacts in the run's store.
pub trait Cluster: Sync {
    /// The most shares of one call.
    fn width(&self) -> usize;

    /// Has `learn` called on each share of files, with `errand` as its [`Training::errand`](crate::Training::errand)
    /// and with `budget`. Gives the CPU time of them all.
    fn delegate(&self, errand: Vec<u8>, shares: Vec<Vec<Source>>, budget: Duration) -> Result<Duration>;

    /// Delegates whole files, in order and one to a share. Each wave is as large as the cost of those before it lets
    /// `budget` seem to allow. `errand` is told how many files are done. Gives the CPU time of all waves.
    fn in_waves(
        &self,
        sources: &[&Source],
        budget: Duration,
        errand: &mut dyn FnMut(usize) -> Result<Vec<u8>>,
    ) -> Result<Duration> {
        let (mut done, mut spent) = (0, Duration::ZERO);
        while done < sources.len() && spent < budget {
            let affordable = ((budget - spent).div_duration_f64(spent) * done as f64) as usize;
            let size = if done == 0 { WAVES.0 } else { affordable.clamp(1, WAVES.1 * done) };
            let wave = sources[done..].iter().take(size.min(self.width()));
            let shares: Vec<Vec<Source>> = wave.map(|&source| vec![source.clone()]).collect();
            let count = shares.len();
            spent += self.delegate(errand(done)?, shares, budget)?;
            done += count;
        }
        Ok(spent)
    }
}

#[cfg(test)]
mod tests {
    use std::sync::Mutex;

    use super::*;

    /// Each file takes a second.
    struct Steady(Mutex<Vec<usize>>);

    impl Cluster for Steady {
        fn width(&self) -> usize {
            100
        }

        fn delegate(&self, _: Vec<u8>, shares: Vec<Vec<Source>>, _: Duration) -> Result<Duration> {
            self.0.lock().unwrap().push(shares.len());
            Ok(Duration::from_secs(shares.len() as u64))
        }
    }

    #[test]
    fn waves_grow_until_the_files_or_the_budget_end() {
        let source = Source { path: "a".into(), text: String::new() };
        for (seconds, sizes) in [(0, &[][..]), (50, &[8, 32, 10]), (1000, &[8, 32, 100, 60])] {
            let cluster = Steady(Mutex::default());
            cluster.in_waves(&[&source; 200], Duration::from_secs(seconds), &mut |_| Ok(Vec::new())).unwrap();
            assert_eq!(*cluster.0.lock().unwrap(), sizes);
        }
    }
}
