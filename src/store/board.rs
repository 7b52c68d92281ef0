//! Visits to elections' notice boards (`board.lua`).

pub mod survey;

use std::borrow::Borrow;
use std::io::{self, Write};
use std::sync::{Arc, LazyLock};
use std::time::Duration;

use redis::{Cmd, RedisWrite};
use serde::Serialize;

use super::{Fault, Script, Session};
use crate::protocol::{Card, Orders, Place, Record};

static SCRIPT: LazyLock<Script> = LazyLock::new(|| Script::new(include_str!("board.lua")));

/// The keys of one board, in the script's order.
const BOARD_KEYS: [&str; 5] = ["alive", "cards", "line", "orders", "history"];

/// How many standbys listen for the leader's news. The rest only poll, so a handover does not wake them all.
pub const FRONT: u32 = 8;

/// The most visits in one call, which then keeps the server about as long as a full call to the ledger.
pub const MAX_VISITS: usize = 16;

/// As many leaderships as a board keeps.
pub const WHOLE_HISTORY: usize = 100;

/// What one visit leaves on the board. The default leaves nothing.
#[derive(Clone, Debug, Default)]
pub struct Visit {
    /// The election.
    pub name: Arc<str>,
    /// Tells this visitor from others with the same id.
    pub member: Arc<str>,
    /// Its announcement, and how long that lasts; `None` withdraws it.
    pub card: Option<(Card, Duration)>,
    /// Since when it has stood by, in microseconds on the wall clock; `None` keeps it out of the line.
    pub standing_since: Option<u64>,
    /// Whether to ask the leader for a sign of life.
    pub knock: bool,
    /// Leaderships to write down.
    pub records: Vec<Record>,
    /// The orders that it knows.
    pub orders: Orders,
}

/// What a visitor learns.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Briefing {
    /// Its place, if it is in the line.
    pub place: Option<Place>,
    /// The orders in force.
    pub orders: Orders,
}

/// A message on a [`Channel::Asks`](super::Channel::Asks).
#[derive(Clone, Debug, PartialEq, Eq)]
pub enum Ask {
    /// Somebody wants to know whether the leader is alive.
    Knock,
    /// There is a new order.
    Orders(Box<Orders>),
}

/// All that a board shows.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub struct Board {
    /// The live candidates, the leader among them, by id.
    pub candidates: Vec<Card>,
    /// The orders in force.
    pub orders: Orders,
    /// Past and present leaderships, newest first.
    pub history: Vec<Record>,
}

impl Session {
    /// Makes a visit.
    pub async fn visit(&self, visit: &Visit) -> Result<Briefing, Fault> {
        self.visit_all(&[visit]).await.remove(0)
    }

    /// Makes visits in one call, and returns the outcome of each.
    pub async fn visit_all(&self, visits: &[impl Borrow<Visit>]) -> Vec<Result<Briefing, Fault>> {
        let keys = self.keys();
        let write = |command: &mut Cmd| {
            command.arg(1 + BOARD_KEYS.len() * visits.len()).arg(keys.index());
            for key in visits.iter().flat_map(|visit| BOARD_KEYS.map(|kind| keys.parts_of(kind, &visit.borrow().name)))
            {
                argument(command, |out| key.iter().try_for_each(|part| out.write_all(part.as_bytes())));
            }
            command.arg(keys.channels()).arg(FRONT);
            visits.iter().for_each(|visit| visit.borrow().write(command));
        };
        let answers: Result<Vec<String>, Fault> = self.eval(&SCRIPT, write).await.map_err(Fault::from);
        let answer = |index: usize| answers.as_ref().map_err(Fault::clone)?.get(index).ok_or_else(Fault::garbled);
        (0..visits.len()).map(|index| parse_briefing(answer(index)?)).collect()
    }
}

impl Visit {
    fn write(&self, command: &mut Cmd) {
        command.arg(&*self.name).arg(&*self.member);
        let (card, ttl) = self.card.as_ref().map(|(card, ttl)| (card, ttl.as_millis() as u64)).unzip();
        // Milliseconds since 1970 fit in 42 bits until 2109, which leaves 11 of a score's 53 for the priority.
        let score = |(card, since): (&Card, u64)| (-i64::from(card.priority) << 42) + (since / 1000) as i64;
        json(command, card);
        command.arg(ttl.unwrap_or(0));
        match card.zip(self.standing_since) {
            Some(standby) => command.arg(score(standby)),
            None => command.arg(""),
        };
        argument(command.arg(if self.knock { "knock" } else { "" }), |out| {
            self.records.iter().try_for_each(|record| {
                write!(out, "{} ", record.token)?;
                serde_json::to_writer(&mut *out, record)?;
                out.write_all(b"\n")
            })
        });
        let Orders { manual, resource, handover } = &self.orders;
        json(command, manual.as_ref());
        json(command, resource.as_ref());
        json(command, handover.as_ref());
    }
}

impl Board {
    /// Adds what another node shows.
    pub fn merge(&mut self, other: Self) {
        self.orders.merge(other.orders);
        let known = self.candidates.len();
        for card in other.candidates {
            match self.candidates[..known].iter_mut().find(|ours| (&ours.id, &ours.host) == (&card.id, &card.host)) {
                Some(ours) => ours.orders = ours.orders.max(card.orders),
                None => self.candidates.push(card),
            }
        }
        self.candidates.sort_by(|a, b| a.id.cmp(&b.id));
        self.history.extend(other.history);
        self.history.sort_by_key(|record| std::cmp::Reverse((record.token, record.reason.is_some(), record.until)));
        self.history.dedup_by_key(|record| record.token);
    }
}

/// Adds an argument that is written in place.
fn argument(command: &mut Cmd, write: impl FnOnce(&mut dyn Write) -> io::Result<()>) {
    write(&mut command.writer_for_next_arg()).expect("plain data, into memory");
}

/// Adds a value as JSON, or an empty argument.
fn json(command: &mut Cmd, value: Option<&impl Serialize>) {
    argument(command, |out| Ok(value.map_or(Ok(()), |value| serde_json::to_writer(out, value))?));
}

fn parse_briefing(text: &str) -> Result<Briefing, Fault> {
    if let Some(error) = text.strip_prefix('!') {
        return Err(Fault::caught(error));
    }
    let mut lines = text.split('\n');
    let place = lines.next().and_then(parse_place);
    Ok(Briefing { place, orders: parse_orders(["manual", "resource", "handover"].into_iter().zip(lines)) })
}

fn parse_orders<'a>(fields: impl IntoIterator<Item = (&'a str, &'a str)>) -> Orders {
    let mut orders = Orders::default();
    for (kind, order) in fields.into_iter().filter(|(_, order)| !order.is_empty()) {
        match kind {
            "manual" => orders.manual = serde_json::from_str(order).ok(),
            "resource" => orders.resource = serde_json::from_str(order).ok(),
            "handover" => orders.handover = serde_json::from_str(order).ok(),
            _ => {}
        }
    }
    orders
}

/// Reads a message on a [`Channel::Place`](super::Channel::Place).
pub fn parse_place(text: &str) -> Option<Place> {
    let rank = text.strip_suffix(" outranked");
    Some(Place { rank: rank.unwrap_or(text).parse().ok()?, outranked: rank.is_some() })
}

/// Reads a message on a [`Channel::Asks`](super::Channel::Asks).
pub fn parse_ask(text: &str) -> Ask {
    text.split_once(' ').map_or(Ask::Knock, |order| Ask::Orders(Box::new(parse_orders([order]))))
}
