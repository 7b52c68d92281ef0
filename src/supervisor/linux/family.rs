//! Finds every process of the work, and tells them from a supervisor's other children.
//!
//! Both supervisors are subreapers, so each process of the work descends from one of their children. But they also
//! adopt strangers: the orphans of hooks and probes and, as PID 1, those of `kubectl exec`. An orphan's parent, group
//! and session say nothing about where it came from, so descent is marked in the hard `RLIMIT_LOCKS`. Linux has not
//! enforced that limit since 2.4, every descendant inherits it, and none can raise it without `CAP_SYS_RESOURCE`.

use std::{fs, io};

use super::denied;
use crate::supervisor::sys::{self, Pid, check};

/// A supervisor's view of its descendants.
#[derive(Clone, Copy)]
pub struct Family {
    /// The limit of the inner process, and so of its side commands. The work's is one less.
    side_mark: libc::rlim_t,
    /// Whether processes that tenure did not start can become this one's children.
    adopts_strangers: bool,
    /// How many PID namespaces lie between that of `/proc` and ours. In a container there are none.
    depth: usize,
}

impl Family {
    /// Makes this process the outer supervisor.
    pub fn found() -> io::Result<Self> {
        become_subreaper()?;
        let inherited = fs::read_to_string("/proc/thread-self/children")
            .or_else(|_| fs::read_to_string(format!("/proc/self/task/{}/children", std::process::id())))
            .map_err(|cause| io::Error::other(format!("cannot list child processes: {cause}; mount /proc")))?;
        let mut limit = libc::rlimit { rlim_cur: 0, rlim_max: 0 };
        // SAFETY: `limit` outlives the call.
        check(unsafe { libc::getrlimit(libc::RLIMIT_LOCKS, &raw mut limit) })?;
        Ok(Self {
            side_mark: limit.rlim_max.min(i32::MAX as _).saturating_sub(1),
            adopts_strangers: std::process::id() == 1 || !inherited.is_empty(),
            depth: nested_pids("self").len().saturating_sub(1),
        })
    }

    /// Makes this newly forked process the inner supervisor.
    pub fn descend(self) -> io::Result<Self> {
        become_subreaper()?;
        set_mark(self.side_mark).map_err(denied("mark the work's processes", "setrlimit"))?;
        Ok(Self { adopts_strangers: false, ..self })
    }

    /// Marks this process and all that it starts as the work. Returns whether that succeeded.
    #[must_use]
    pub fn mark_as_work(self) -> bool {
        set_mark(self.work_mark()).is_ok()
    }

    /// Kills every process of the work. Returns whether there was any, in which case the caller reaps and repeats.
    ///
    /// One that is missed, because it forks or is adopted meanwhile, has an ancestor that is not missed.
    pub fn kill_work(self, _group: Option<Pid>) -> bool {
        let mut doomed: Vec<String> = children("self").filter(|child| self.is_work(child)).collect();
        let any = !doomed.is_empty();
        while let Some(process) = doomed.pop() {
            // Listed first: a dying parent's children move to us, and would have to wait for the next round.
            doomed.extend(children(&process));
            if let Some(pid) = self.local_pid(&process) {
                sys::kill(pid, libc::SIGKILL);
            }
        }
        any
    }

    fn work_mark(self) -> libc::rlim_t {
        self.side_mark.saturating_sub(1)
    }

    /// When in doubt, a process is the work.
    fn is_work(self, process: &str) -> bool {
        mark_of(process)
            .is_none_or(|mark| mark <= self.work_mark() || (mark > self.side_mark && !self.adopts_strangers))
    }

    /// The id, in our own namespace, of an entry of `/proc`.
    fn local_pid(self, process: &str) -> Option<Pid> {
        if self.depth == 0 { process.parse().ok() } else { nested_pids(process).get(self.depth).copied() }
    }
}

fn become_subreaper() -> io::Result<()> {
    // SAFETY: no memory is passed.
    check(unsafe { libc::prctl(libc::PR_SET_CHILD_SUBREAPER, 1 as libc::c_ulong) })
        .map(drop)
        .map_err(denied("adopt the work's orphans", "prctl with PR_SET_CHILD_SUBREAPER"))
}

fn set_mark(mark: libc::rlim_t) -> io::Result<()> {
    // SAFETY: the limit outlives the call.
    check(unsafe { libc::setrlimit(libc::RLIMIT_LOCKS, &libc::rlimit { rlim_cur: mark, rlim_max: mark }) }).map(drop)
}

fn mark_of(process: &str) -> Option<libc::rlim_t> {
    match fields(process, "limits", "Max file locks").get(1)?.as_str() {
        "unlimited" => Some(libc::RLIM_INFINITY),
        number => number.parse().ok(),
    }
}

/// A process's id in each namespace, from that of `/proc` inwards.
fn nested_pids(process: &str) -> Vec<Pid> {
    fields(process, "status", "NSpid:").iter().filter_map(|pid| pid.parse().ok()).collect()
}

/// The words after `label`, in one of a process's files. The file may hold a name that is not UTF-8.
fn fields(process: &str, file: &str, label: &str) -> Vec<String> {
    let bytes = fs::read(format!("/proc/{process}/{file}")).unwrap_or_default();
    words(String::from_utf8_lossy(&bytes).lines().find_map(|line| line.strip_prefix(label)).unwrap_or_default())
}

/// The children of all of a process's threads, as entries of `/proc`.
fn children(process: &str) -> impl Iterator<Item = String> + use<> {
    let threads = fs::read_dir(format!("/proc/{process}/task")).into_iter().flatten().flatten();
    threads.flat_map(|thread| words(&fs::read_to_string(thread.path().join("children")).unwrap_or_default()))
}

fn words(text: &str) -> Vec<String> {
    text.split_whitespace().map(String::from).collect()
}
