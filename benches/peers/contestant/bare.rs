//! The floors: what Redis, the sockets and the kernel cost with no protocol on top. None of this is a safe lock.

use std::process::Command;
use std::time::{Duration, Instant};

use redis::{Commands, Connection};
use tenure::store::ledger::MAX_BATCH;

use super::script::{Work, setting, urls, without_delay};

/// The commands of one of a pair's three steps, for a batch of locks, with no check and no answer.
const STEP: &str = "
    local call, ledger, count, step = redis.call, KEYS[1], #KEYS - 1, ARGV[#ARGV]
    call('HMGET', ledger, unpack(ARGV, 1, count))
    call('MGET', unpack(KEYS, 2))
    if step == 'release' then
      call('HDEL', ledger, unpack(ARGV, 1, count))
      call('DEL', unpack(KEYS, 2))
      for i = 1, count do call('PUBLISH', ARGV[i], 'released') end
    else
      call('HSET', ledger, unpack(ARGV, count + 1, 3 * count))
      for i = 1, step == 'confirm' and count or 0 do call('SET', KEYS[1 + i], 'holder', 'PX', '5000', 'NX') end
    end";

fn connect() -> Connection {
    redis::Client::open(without_delay(urls().remove(0))).unwrap().get_connection().unwrap()
}

/// A turn that is passed on in one message, to the one process that has waited longest.
struct Baton(Connection);

impl Baton {
    /// Blocks until it arrives, and then makes `BENCH_TRIPS` empty round trips.
    fn take() -> Self {
        let (mut connection, trips) = (connect(), setting("TRIPS"));
        if !connection.set_nx::<_, _, bool>("begun", 1).unwrap() {
            connection.blpop::<_, ()>("baton", 0.0).unwrap();
        }
        (0..trips).for_each(|_: u8| connection.ping::<()>().unwrap());
        Self(connection)
    }

    fn pass(&mut self) {
        self.0.rpush::<_, _, ()>("baton", 1).unwrap();
    }
}

/// Works inside this process while it has the baton.
pub async fn lead() {
    let mut work = Work::prepare();
    let mut baton = Baton::take();
    work.run(|| true).await;
    baton.pass();
}

/// Runs the command that follows `--` while it has the baton.
pub fn run() {
    let mut words = std::env::args_os().skip(2);
    let mut command = Command::new(words.next().unwrap());
    command.args(words);
    println!("standing by");
    let mut baton = Baton::take();
    command.status().unwrap();
    baton.pass();
}

/// Takes `BENCH_COUNT` locks through the three steps for `BENCH_MS`, and prints how many pairs that made.
pub fn count_pairs() {
    let (mut connection, count) = (connect(), setting::<usize>("COUNT"));
    let hash: String = redis::cmd("SCRIPT").arg("LOAD").arg(STEP).query(&mut connection).unwrap();
    let names: Vec<_> = (0..count).map(|index| format!(":lock-{index}")).collect();
    let steps = ["claim", "confirm", "release"].map(|step| {
        let mut calls = redis::pipe();
        for names in names.chunks(MAX_BATCH) {
            let keys: Vec<_> = names.iter().map(|name| format!("lock{name}")).collect();
            // A value of this length makes the hash a table, as the ledger is.
            let entries = names.iter().filter(|_| step != "release").map(|name| (name, format!("{step:72}")));
            calls.cmd("EVALSHA").arg(&hash).arg(1 + names.len()).arg("ledger").arg(keys).arg(names);
            calls.arg(entries.collect::<Vec<_>>()).arg(step);
        }
        calls
    });
    let (end, mut pairs) = (Instant::now() + Duration::from_millis(setting("MS")), 0);
    while Instant::now() < end {
        steps.iter().for_each(|step| step.exec(&mut connection).unwrap());
        pairs += count;
    }
    println!("{pairs}");
}
