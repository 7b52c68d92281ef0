//! When the work ran, by its own word. All pods share the node's clock.

use std::io::{BufRead, BufReader};
use std::net::{SocketAddr, TcpListener, TcpStream};
use std::sync::{Arc, Mutex};
use std::thread;
use std::time::{Duration, UNIX_EPOCH};

use super::eventually;
use super::network::NODE;

/// One run of the work. Times count from the Unix epoch.
#[derive(Clone, Debug)]
pub struct Stint {
    /// The pod's name.
    pub pod: String,
    /// Its fencing token, unless it ran unguarded.
    pub token: Option<u64>,
    /// The first time that it reported.
    pub start: Duration,
    /// The last.
    pub end: Duration,
    /// Whether its process has gone.
    pub over: bool,
}

/// Collects what `work.rs` sends. Its threads end with the test process.
pub struct Record {
    /// For the work's `RECORDER` variable.
    pub address: SocketAddr,
    stints: Arc<Mutex<Vec<Stint>>>,
}

impl Record {
    pub(super) fn start() -> Self {
        let listener = TcpListener::bind((*NODE, 0)).unwrap();
        let record = Self { address: listener.local_addr().unwrap(), stints: Arc::default() };
        let stints = record.stints.clone();
        thread::spawn(move || {
            for stream in listener.incoming().flatten() {
                let stints = stints.clone();
                thread::spawn(move || listen(stream, &stints));
            }
        });
        record
    }

    /// Every run so far, oldest first.
    pub fn stints(&self) -> Vec<Stint> {
        let mut stints = self.stints.lock().unwrap().clone();
        stints.sort_by_key(|stint| stint.start);
        stints
    }

    /// The runs that go on.
    pub fn working(&self) -> Vec<Stint> {
        self.stints().into_iter().filter(|stint| !stint.over).collect()
    }

    /// Waits until one run goes on, and has reported since this call.
    #[track_caller]
    pub fn worker(&self) -> Stint {
        self.worker_after(UNIX_EPOCH.elapsed().unwrap(), |_| true)
    }

    /// Waits until a later run has begun. An earlier one that is cut off from the node may not be known to be over.
    #[track_caller]
    pub fn successor(&self, earlier: &Stint) -> Stint {
        self.worker_after(Duration::ZERO, |stint| stint.start > earlier.start)
    }

    #[track_caller]
    fn worker_after(&self, time: Duration, wanted: impl Fn(&Stint) -> bool) -> Stint {
        eventually("the work runs", || self.working().pop().filter(|stint| stint.end > time && wanted(stint)))
    }

    /// Checks that each run began after the one before had reported for the last time, and had a higher token.
    #[track_caller]
    pub fn assert_no_overlap(&self) {
        // A run that wrongly goes on has then had the time to say so.
        thread::sleep(Duration::from_millis(200));
        let stints = self.stints();
        assert!(!stints.is_empty(), "the work never ran");
        for pair in stints.windows(2) {
            assert!(pair[0].end < pair[1].start, "the work overlapped: {pair:#?}");
            assert!(pair[0].token < pair[1].token, "the token did not rise: {pair:#?}");
        }
    }
}

fn listen(stream: TcpStream, stints: &Mutex<Vec<Stint>>) -> Option<()> {
    let mut lines = BufReader::new(stream).lines().map_while(Result::ok);
    let greeting = lines.next()?;
    let (pod, token) = greeting.split_once(' ')?;
    let mut times = lines.map(|line| Duration::from_micros(line.parse().unwrap()));
    let start = times.next()?;
    let index = {
        let mut stints = stints.lock().unwrap();
        stints.push(Stint { pod: pod.into(), token: token.parse().ok(), start, end: start, over: false });
        stints.len() - 1
    };
    times.for_each(|time| stints.lock().unwrap()[index].end = time);
    stints.lock().unwrap()[index].over = true;
    Some(())
}
