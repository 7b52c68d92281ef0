//! The real script on a real Redis, run in step with the [model](crate::node). Any difference fails the test.

use std::sync::Arc;
use std::time::Duration;

use redis::{Connection, FromRedisValue, Value};
use tenure::protocol::{Epoch, News, Reply, Report, Request, Stamp, Summary};
use tenure::store::ledger::{self, SCRIPT, Subject};
use tenure::store::{Channel, Keys};

use crate::node::{Answer, Call, ID, NAMES, Node, Server};
use crate::support::Redis;

/// One name is the start of the other.
const NAME: [&str; NAMES] = ["app-1", "app-10"];

/// When each lock key expires. Redis holds them without a TTL, since time here is virtual.
type Expiries = [Option<Duration>; NAMES];

pub struct Twin {
    model: Node,
    redis: Redis,
    connection: Connection,
    subscriber: Connection,
    keys: Keys,
    /// Each epoch of the model, and the real one that began with it.
    epochs: Vec<(Epoch, Epoch)>,
    expiries: Expiries,
    snapshot: (Vec<(String, Vec<u8>)>, Expiries),
}

impl Twin {
    pub fn start(index: usize) -> Self {
        let (redis, keys) = (Redis::start(), Keys::new("default", 0).unwrap());
        let mut subscriber = redis.connection();
        for name in NAME {
            redis::cmd("SUBSCRIBE").arg(keys.channel(&Channel::News(name.into()))).exec(&mut subscriber).unwrap();
        }
        Self {
            model: Node::new(index, &[]),
            connection: redis.connection(),
            redis,
            subscriber,
            keys,
            epochs: Vec::new(),
            expiries: Expiries::default(),
            snapshot: Default::default(),
        }
    }

    /// Sends calls that differ only in their caller and request as one batch, and returns the model's answers.
    pub fn call_batch(&mut self, calls: &[Call], now: Duration) -> Vec<Answer> {
        let answers: Vec<_> = calls.iter().map(|call| self.model.call(call, now)).collect();
        let real = self.run_script(calls, now);
        let (summary, epoch) = (answers.last().unwrap().summary, real.summary.epoch);
        if !self.epochs.iter().any(|&(known, _)| known == summary.epoch) {
            assert!(self.epochs.iter().all(|&(_, known)| known != epoch), "no new epoch began: {calls:?}");
            self.epochs.push((summary.epoch, epoch));
        }
        assert_eq!(real.summary, Summary { epoch: self.real(summary.epoch), ..summary }, "{calls:?}");

        let replies = answers.iter().filter_map(|answer| answer.reply.clone());
        let replies: Vec<_> = replies.map(|reply| Reply { stamp: Stamp { epoch, ..reply.stamp }, ..reply }).collect();
        assert_eq!(real.replies, replies, "{calls:?}");

        // A batch publishes only the last news of each name.
        let mut news = [const { None }; NAMES];
        for (call, answer) in calls.iter().zip(&answers) {
            news[call.name] = match answer.news.clone() {
                Some(News::Written(stamp, entry)) => Some(News::Written(Stamp { epoch, ..stamp }, entry)),
                Some(News::Deleted(stamp, attempt)) => Some(News::Deleted(Stamp { epoch, ..stamp }, attempt)),
                None => continue,
            };
        }
        assert_eq!(self.published(), news, "{calls:?}");
        answers
    }

    /// The error with which the real script refuses a handshake.
    pub fn refusal(&mut self) -> String {
        self.encode(&[Call::default()]).1.exec(&mut self.connection).unwrap_err().to_string()
    }

    fn encode(&self, calls: &[Call]) -> (ledger::Call, redis::Cmd) {
        let Call { nonce, term, report, .. } = calls[0];
        let call = ledger::Call {
            report: Report { epoch: report.epoch.map(|epoch| self.real(epoch)), ..report },
            requests: calls.iter().filter_map(|call| self.request(call)).collect(),
        };
        let mut script = redis::cmd("EVAL");
        // The nonce comes from this generator, so a repeated call repeats it.
        fastrand::seed(nonce);
        call.write(script.arg(SCRIPT.source()), &self.keys, term, true);
        (call, script)
    }

    /// Runs the real script alone.
    pub fn run_script(&mut self, calls: &[Call], now: Duration) -> ledger::Answer {
        self.expire_keys(now);
        let (call, script) = self.encode(calls);
        let mut together = redis::pipe();
        together.atomic().add_command(script);
        for name in 0..NAMES {
            together.pttl(self.lock_key(name)).persist(self.lock_key(name)).ignore();
        }
        let (text, first, second): (String, i64, i64) = together.query(&mut self.connection).unwrap();
        for (expiry, ttl) in self.expiries.iter_mut().zip([first, second]) {
            // Leases here are whole seconds.
            *expiry = u64::try_from(ttl).ok().map(|ttl| now + Duration::from_secs(ttl.div_ceil(1000))).or(*expiry);
        }
        call.read(&text).unwrap()
    }

    /// Makes the server a replica, of itself for want of another, or a primary with a new replication id.
    pub fn set_replica(&mut self, replica: bool) {
        let port = self.redis.port.to_string();
        self.query::<()>(&if replica { ["REPLICAOF", "127.0.0.1", &port] } else { ["REPLICAOF", "NO", "ONE"] });
    }

    /// Another server's epoch stays as it is.
    fn real(&self, epoch: Epoch) -> Epoch {
        self.epochs.iter().find(|&&(known, _)| known == epoch).map_or(epoch, |&(_, real)| real)
    }

    fn request(&self, call: &Call) -> Option<(Arc<Subject>, Request)> {
        let (name, lock_key, request) = (NAME[call.name].into(), self.lock_key(call.name), call.request?);
        let subject = Subject { name, id: ID.into(), lease: call.lease, elected: !call.lock, lock_key };
        let expect = request.expect.map(|stamp| Stamp { epoch: self.real(stamp.epoch), ..stamp });
        Some((Arc::new(subject), Request { expect, ..request }))
    }

    pub fn lock_key(&self, name: usize) -> String {
        self.keys.of("lock", NAME[name])
    }

    pub fn query<T: FromRedisValue>(&mut self, words: &[&str]) -> T {
        redis::cmd(words[0]).arg(&words[1..]).query(&mut self.connection).unwrap()
    }

    fn expire_keys(&mut self, now: Duration) {
        for name in 0..NAMES {
            if self.expiries[name].take_if(|at| *at <= now).is_some() {
                self.query::<()>(&["DEL", &self.lock_key(name)]);
            }
        }
    }

    /// What has been published since the last look, which an empty message ends.
    fn published(&mut self) -> [Option<News>; NAMES] {
        let channels = NAME.map(|name| self.keys.channel(&Channel::News(name.into())));
        self.query::<()>(&["PUBLISH", &channels[0], ""]);
        let mut news = [const { None }; NAMES];
        loop {
            let message: Value = self.subscriber.recv_response().unwrap();
            let (_, channel, text): (String, String, String) = redis::from_redis_value(message).unwrap();
            if text.is_empty() {
                return news;
            }
            news[channels.iter().position(|known| *known == channel).unwrap()] = ledger::parse_news(&text);
        }
    }
}

impl Server for Twin {
    fn call(&mut self, call: &Call, now: Duration) -> Answer {
        self.call_batch(&[*call], now).remove(0)
    }

    fn flush(&mut self) {
        self.model.flush();
        self.query::<()>(&["FLUSHDB"]);
        self.expiries = Expiries::default();
    }

    fn save(&mut self) {
        self.model.save();
        let keys: Vec<String> = self.query(&["KEYS", "*"]);
        let dumps = keys.into_iter().map(|key| (key.clone(), self.query(&["DUMP", &key])));
        self.snapshot = (dumps.collect(), self.expiries);
    }

    fn restore(&mut self) {
        self.model.restore();
        self.set_replica(true);
        self.set_replica(false);
        self.query::<()>(&["FLUSHDB"]);
        for (key, dump) in &self.snapshot.0 {
            redis::cmd("RESTORE").arg(key).arg(0).arg(dump).exec(&mut self.connection).unwrap();
        }
        self.expiries = self.snapshot.1;
    }

    fn deny_info(&mut self, denied: bool) {
        self.model.deny_info(denied);
        self.query::<()>(&["ACL", "SETUSER", "default", if denied { "-info" } else { "+info" }]);
    }

    fn set_foreign(&mut self, name: usize, ttl: Duration, now: Duration) -> bool {
        self.expire_keys(now);
        let set = self.query::<Option<String>>(&["SET", &self.lock_key(name), "someone else", "NX"]).is_some();
        assert_eq!(set, self.model.set_foreign(name, ttl, now), "a foreign client's SET NX");
        if set {
            self.expiries[name] = Some(now + ttl);
        }
        set
    }
}
