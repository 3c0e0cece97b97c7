//! Opens files, and shares out their goals among threads.
//!
//! There are more threads than cores, since each often waits for the shell. Provers take turns on the cores.

use std::sync::{Mutex, mpsc};

use proofmend_core::{Diagnostic, Obligation, Source};
use proofmend_run::{Pool, interrupt, side_by_side};

use crate::explore::Memory;
use crate::lab::{Lab, Roster, Site};
use crate::tool::desk::{Desk, Order, Root};
use crate::tool::install::Install;
use crate::tool::workspace::Workspace;
use crate::{locate, warm};

/// So many goals of a file are worked on at once for each core.
const GOALS_PER_CORE: usize = 3;

/// A file that Why3 has loaded.
pub struct File<'a> {
    pub site: &'a Site<'a>,
    pub workspace: &'a Workspace<'a>,
    pub roster: &'a Roster<'a>,
    pub roots: Vec<Root>,
    /// One for each root.
    pub obligations: Vec<Obligation>,
    pub memory: Mutex<Memory>,
    /// The CPU seconds that loading took.
    loading: f32,
    desk: mpsc::Sender<Order>,
}

/// Why a file cannot be worked on: Why3's own message if it has one.
fn complaint(workspace: Option<&Workspace>, error: &anyhow::Error) -> Diagnostic {
    workspace.and_then(Workspace::complaint).unwrap_or_else(|| Diagnostic { span: 0..0, message: format!("{error:#}") })
}

fn obligations(source: &Source, roots: &[Root]) -> Vec<Obligation> {
    let obligation =
        |(root, offset): (&Root, usize)| Obligation { name: format!("{}.{}", root.theory, root.name), offset };
    roots.iter().zip(locate::offsets(&source.text, roots)).map(obligation).collect()
}

/// Loads each file and hands it to `work`, or else its fault.
pub fn each_file<'s>(
    install: &Install,
    site: &Site,
    sources: impl IntoIterator<Item = &'s Source>,
    wanted: impl Fn(&Source) -> bool + Sync,
    work: impl Fn(&'s Source, Result<&File, Diagnostic>) + Sync,
) {
    let load = |source: &'s Source| {
        proofmend_core::check_nesting(crate::lexer::tokens(&source.text))?;
        let mut workspace = Workspace::new(install, source, site.settings).map_err(|error| complaint(None, &error))?;
        let roster = Roster::new(install.provers_for(source, site.settings.may_write()));
        let drivers = if site.settings.rank { Vec::new() } else { roster.drivers.clone() };
        let (mut desk, loading) = match warm::take(&mut workspace) {
            Some(loaded) => (Desk::resume(&workspace, loaded), 0.0),
            None => {
                let mut desk = Desk::open(&workspace, drivers).map_err(|error| complaint(Some(&workspace), &error))?;
                let loading = desk.cpu();
                (desk, loading)
            }
        };
        let (roots, (sender, orders)) = (desk.loaded.roots.clone(), mpsc::channel());
        let (obligations, memory) = (obligations(source, &roots), Memory::new(roster.provers.len()));
        let file =
            File { site, workspace: &workspace, roster: &roster, roots, obligations, memory, loading, desk: sender };
        std::thread::scope(|scope| {
            scope.spawn(|| desk.serve(orders));
            work(source, Ok(&{ file }));
        });
        warm::park(&workspace, desk.loaded);
        Ok(())
    };
    let pool = Pool::new(site.cores.count() + 1);
    for source in sources {
        let (load, wanted, work) = (&load, &wanted, &work);
        pool.push(move |_| {
            if let Some(Err(fault)) = (wanted(source) && !interrupt::requested()).then(|| load(source))
                && !interrupt::requested()
            {
                work(source, Err(fault));
            }
        });
    }
    pool.run();
}

impl<'a> File<'a> {
    /// What `work` makes of each of these roots, in their order. They share the cost of loading.
    pub fn each_goal<T: Send>(
        &self,
        chosen: &[usize],
        work: impl Fn(&mut Lab<'a>, usize) -> T + Sync,
    ) -> Vec<(usize, T)> {
        let share = self.loading / chosen.len() as f32;
        side_by_side(GOALS_PER_CORE * self.site.cores.count(), chosen, |&root| {
            (root, work(&mut Lab::new(self.site, self.roster, Some(self.desk.clone()), share), root))
        })
    }
}
