//! CPU clocks of this thread and of a child's whole process tree.

use std::time::Duration;

fn read_clock(clock: libc::clockid_t) -> Option<Duration> {
    let mut time = libc::timespec { tv_sec: 0, tv_nsec: 0 };
    // SAFETY: `time` is a valid place for the result.
    let status = unsafe { libc::clock_gettime(clock, &mut time) };
    (status == 0).then(|| Duration::new(time.tv_sec as u64, time.tv_nsec as u32))
}

/// CPU time that the calling thread has used.
pub fn thread_cpu() -> Duration {
    read_clock(libc::CLOCK_THREAD_CPUTIME_ID).unwrap_or_default()
}

/// CPU time of this process, and of the children that it has waited for.
pub fn total_cpu() -> Duration {
    // SAFETY: all zeros are a valid `rusage`, and it is a valid place for the result.
    let children = unsafe {
        let mut usage: libc::rusage = std::mem::zeroed();
        libc::getrusage(libc::RUSAGE_CHILDREN, &mut usage);
        [usage.ru_utime, usage.ru_stime]
    };
    let children = children.iter().map(|time| Duration::new(time.tv_sec as u64, time.tv_usec as u32 * 1000));
    read_clock(libc::CLOCK_PROCESS_CPUTIME_ID).unwrap_or_default() + children.sum::<Duration>()
}

/// Counts the CPU time of one process and of all that it starts. Never runs backwards.
pub(crate) struct TreeClock {
    pid: libc::pid_t,
    own: Duration,
    /// The last reading of every descendant seen, so that one that dies unreaped still counts.
    seen: std::collections::HashMap<libc::pid_t, Duration>,
    below: Duration,
    reaped: bool,
}

impl TreeClock {
    pub fn new(pid: libc::pid_t) -> Self {
        Self { pid, own: Duration::ZERO, seen: Default::default(), below: Duration::ZERO, reaped: false }
    }

    /// Keeps the last reading for good: the process was reaped, and its number may be reused.
    pub fn freeze(&mut self) {
        self.reaped = true;
    }

    /// A fresh reading of the process itself plus the last one of its descendants: one system call.
    pub fn quick(&mut self) -> Duration {
        if !self.reaped {
            self.own = os::own_cpu(self.pid).unwrap_or(self.own);
        }
        self.own + self.below
    }

    /// A fresh reading of the whole tree.
    pub fn exact(&mut self) -> Duration {
        if self.reaped {
            return self.quick();
        }
        let mut accounted = os::reaped_cpu(self.pid);
        for pid in self.descendants() {
            let own = os::own_cpu(pid).unwrap_or_default();
            accounted += own + os::reaped_cpu(pid);
            let last = self.seen.entry(pid).or_default();
            *last = own.max(*last);
        }
        self.below = self.below.max(accounted).max(self.seen.values().sum());
        self.quick()
    }

    /// The bytes that the process itself has in memory.
    pub fn resident(&self) -> u64 {
        os::resident(self.pid).unwrap_or(0)
    }

    /// The living processes below this one, whichever group or session they moved to.
    pub fn descendants(&self) -> Vec<libc::pid_t> {
        let mut found = os::children(self.pid);
        let mut next = 0;
        while let Some(&pid) = found.get(next) {
            found.extend(os::children(pid));
            next += 1;
        }
        found
    }
}

#[cfg(target_os = "linux")]
mod os {
    use std::{fs, time::Duration};

    pub fn own_cpu(pid: libc::pid_t) -> Option<Duration> {
        let mut clock = 0;
        // SAFETY: `clock` is a valid place for the result.
        let status = unsafe { libc::clock_getcpuclockid(pid, &mut clock) };
        (status == 0).then(|| super::read_clock(clock)).flatten()
    }

    pub fn resident(pid: libc::pid_t) -> Option<u64> {
        let pages: u64 = fs::read_to_string(format!("/proc/{pid}/statm")).ok()?.split(' ').nth(1)?.parse().ok()?;
        // SAFETY: `sysconf` has no preconditions.
        Some(pages * unsafe { libc::sysconf(libc::_SC_PAGESIZE) } as u64)
    }

    /// `cutime` and `cstime` of proc_pid_stat(5).
    pub fn reaped_cpu(pid: libc::pid_t) -> Duration {
        let stat = fs::read_to_string(format!("/proc/{pid}/stat")).unwrap_or_default();
        let fields = stat.rsplit(')').next().unwrap_or_default().split_whitespace();
        let ticks: u64 = fields.skip(13).take(2).filter_map(|field| field.parse::<u64>().ok()).sum();
        // SAFETY: `sysconf` has no preconditions.
        let per_second = unsafe { libc::sysconf(libc::_SC_CLK_TCK) };
        Duration::from_secs_f64(ticks as f64 / per_second as f64)
    }

    pub fn children(pid: libc::pid_t) -> Vec<libc::pid_t> {
        let threads = fs::read_dir(format!("/proc/{pid}/task")).into_iter().flatten().flatten();
        let lists: String = threads.filter_map(|task| fs::read_to_string(task.path().join("children")).ok()).collect();
        lists.split_whitespace().filter_map(|pid| pid.parse().ok()).collect()
    }
}

#[cfg(target_os = "macos")]
mod os {
    use std::time::Duration;

    fn usage(pid: libc::pid_t) -> Option<libc::rusage_info_v2> {
        let mut usage = std::mem::MaybeUninit::<libc::rusage_info_v2>::uninit();
        // SAFETY: the buffer has the type that the flavour names, and is filled on success.
        unsafe {
            (libc::proc_pid_rusage(pid, libc::RUSAGE_INFO_V2, usage.as_mut_ptr().cast()) == 0)
                .then(|| usage.assume_init())
        }
    }

    #[allow(deprecated)]
    fn from_ticks(ticks: u64) -> Duration {
        let mut base = libc::mach_timebase_info { numer: 1, denom: 1 };
        // SAFETY: `base` is a valid place for the result.
        unsafe { libc::mach_timebase_info(&mut base) };
        Duration::from_nanos(ticks * u64::from(base.numer) / u64::from(base.denom))
    }

    pub fn own_cpu(pid: libc::pid_t) -> Option<Duration> {
        usage(pid).map(|used| from_ticks(used.ri_user_time + used.ri_system_time))
    }

    pub fn resident(pid: libc::pid_t) -> Option<u64> {
        usage(pid).map(|used| used.ri_resident_size)
    }

    pub fn reaped_cpu(pid: libc::pid_t) -> Duration {
        usage(pid).map_or(Duration::ZERO, |used| from_ticks(used.ri_child_user_time + used.ri_child_system_time))
    }

    pub fn children(pid: libc::pid_t) -> Vec<libc::pid_t> {
        let mut pids: Vec<libc::pid_t> = vec![0; 1024];
        // SAFETY: the size given is that of the buffer, in bytes.
        unsafe { libc::proc_listchildpids(pid, pids.as_mut_ptr().cast(), size_of_val(&pids[..]) as i32) };
        pids.retain(|&pid| pid > 0);
        pids
    }
}
