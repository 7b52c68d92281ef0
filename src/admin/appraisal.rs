//! Makes one [`Election`] of what several nodes show, and judges its health.

use std::cmp::Reverse;
use std::collections::BTreeMap;
use std::time::Duration;

use super::voter::Reading;
use super::{Candidate, Election, Kind, Leadership, Signed, State, Time, Trouble};
use crate::protocol::{Card, Ending, Entry, Hold, Order, Pause, Record, majority};
use crate::store::board::Board;
use crate::store::board::survey::Sheet;

/// How long failed work counts as trouble.
const FAILED_WITHIN: Duration = Duration::from_secs(300);
/// How many leaderships, expired or failed within what time, count as flapping.
const FLAPPING: (usize, Duration) = (5, Duration::from_secs(600));

/// Every name that any of the `readings` shows. They come from a majority of the `nodes`.
pub(super) fn of_namespace(
    namespace: &str,
    readings: Vec<Reading>,
    nodes: usize,
    max_lease: Duration,
) -> Vec<Election> {
    let quarantined = readings.iter().filter(|reading| reading.age >= max_lease).count() < majority(nodes);
    // A node that has not answered may have the leader's entry too.
    let needed = majority(nodes).saturating_sub(nodes - readings.len());
    let mut names = BTreeMap::<String, Vec<Sheet>>::new();
    for (name, sheet) in readings.into_iter().flat_map(|reading| reading.sheets) {
        names.entry(name).or_default().push(sheet);
    }
    let now = Time::now();
    let appraise = |(name, sheets)| {
        let mut election = merge(namespace, name, sheets, needed);
        if quarantined && election.state == State::Leaderless && !election.candidates.is_empty() {
            election.state = State::Quarantined;
        }
        election.troubles = troubles(&election, now);
        election
    };
    names.into_iter().map(appraise).collect()
}

fn merge(namespace: &str, name: String, sheets: Vec<Sheet>, needed: usize) -> Election {
    let (mut board, mut entries) = (Board::default(), Vec::new());
    for sheet in sheets {
        board.merge(sheet.board);
        entries.extend(sheet.entry);
    }
    let Board { candidates, orders, history } = board;
    let has_ended = |token| history.iter().any(|record| record.token == token && record.reason.is_some());
    entries.retain(|(entry, _)| !has_ended(entry.token));
    let held = holder(&entries, needed);
    let leader = held.map(|(entry, _)| entry);
    let kind = if leader.is_some_and(|entry| !entry.elected) { Kind::Lock } else { Kind::Election };
    let elected = leader.filter(|entry| entry.elected);
    let handover = elected.and_then(|entry| orders.handover_of(entry.token)).filter(|order| order.what.firm);
    let (candidates, history) = (line_up(candidates, elected), chronicle(history, elected));
    let paused = orders.pause().is_some();
    let state = match (leader, history.first()) {
        _ if kind == Kind::Lock => State::Held,
        (Some(_), _) if paused => State::Pausing,
        (Some(_), _) if handover.is_some() => State::HandingOver,
        (Some(_), _) => State::Led,
        _ if paused => State::Paused,
        _ if !candidates.is_empty() => State::Leaderless,
        (None, None) => State::Unknown,
        (None, Some(last)) if last.reason == Some(Ending::WorkExited) && last.exit_status == Some(0) => State::Finished,
        (None, Some(_)) => State::Leaderless,
    };
    let signed = |order: &Order<Pause>| Signed { by: order.by.clone(), at: Time(order.version) };
    Election {
        namespace: namespace.to_owned(),
        name,
        kind,
        state,
        troubles: Vec::new(),
        leader: leader.map(|entry| entry.id.to_string()),
        token: leader.map(|entry| entry.token),
        since: leader.map(|entry| Time(entry.since)),
        lease_ms: leader.map(|entry| entry.lease.as_millis() as u64),
        remaining_ms: held.map(|(_, left)| left.as_millis() as u64),
        paused,
        manual_pause: orders.hold(Hold::Manual).map(signed),
        resource_pause: orders.hold(Hold::Resource).map(signed),
        resumed: orders.manual.as_ref().filter(|order| !order.what.paused).map(signed),
        successor: handover.and_then(|order| order.what.to.clone()),
        candidates,
        history,
        claimed: leader.is_some() || entries.iter().any(|(entry, _)| entry.token == 0),
    }
}

/// The latest confirmed entry that `needed` nodes show, and how long that many will go on showing it.
fn holder(entries: &[(Entry, Duration)], needed: usize) -> Option<(&Entry, Duration)> {
    let confirmed = entries.iter().filter(|(entry, _)| entry.token > 0);
    let upheld = confirmed.filter(|(entry, left)| {
        entries.iter().filter(|(other, longer)| other.attempt == entry.attempt && longer >= left).count() >= needed
    });
    upheld.map(|(entry, left)| (entry, *left)).max_by_key(|(entry, left)| (entry.token, *left))
}

fn line_up(cards: Vec<Card>, leader: Option<&Entry>) -> Vec<Candidate> {
    let candidate = |Card { id, host, version, priority, orders }| Candidate {
        id: id.to_string(),
        host: host.to_string(),
        version: version.to_string(),
        priority,
        leading: false,
        acknowledged: orders,
    };
    let mut candidates: Vec<_> = cards.into_iter().map(candidate).collect();
    if let Some(Entry { id, .. }) = leader {
        match candidates.iter_mut().find(|candidate| *candidate.id == **id) {
            Some(announced) => announced.leading = true,
            None => candidates.push(Candidate {
                id: id.to_string(),
                host: String::new(),
                version: String::new(),
                priority: 0,
                leading: true,
                acknowledged: 0,
            }),
        }
    }
    candidates.sort_by_key(|candidate| Reverse((candidate.leading, candidate.priority)));
    candidates
}

/// The ledger says who leads now. Any other record that is still open is that of a leader who went silent.
fn chronicle(records: Vec<Record>, leader: Option<&Entry>) -> Vec<Leadership> {
    let current = leader.map(|entry| Leadership {
        token: entry.token,
        id: entry.id.to_string(),
        start: Time(entry.since),
        end: None,
        reason: None,
        exit_status: None,
        by: None,
        silent: false,
    });
    let past = records.into_iter().filter(|record| leader.is_none_or(|entry| entry.token != record.token));
    let ended = |Record { token, id, start, until, reason, status, by }| Leadership {
        token,
        id: id.to_string(),
        start: Time(start),
        end: Some(Time(until)),
        reason: reason.or(Some(Ending::Expired)),
        exit_status: status,
        by,
        silent: reason.is_none(),
    };
    current.into_iter().chain(past.map(ended)).collect()
}

fn troubles(election: &Election, now: Time) -> Vec<Trouble> {
    let Election { state, history, candidates, .. } = election;
    let ended_within = |time| history.iter().filter(move |past| past.end.is_some_and(|end| now.since(end) < time));
    let failed = |past: &Leadership| past.exit_status.is_some_and(|status| status != 0);
    let mishap = |past: &&Leadership| failed(past) || matches!(past.reason, Some(Ending::Expired));
    let vacant = matches!(state, State::Leaderless | State::Quarantined);
    let checks = [
        (Trouble::NoCandidates, vacant && candidates.is_empty()),
        (Trouble::NoLeader, vacant && !candidates.is_empty()),
        (Trouble::RenewalsLate, election.remaining_ms.map(|left| left * 2) < election.lease_ms),
        (Trouble::WorkFailed, ended_within(FAILED_WITHIN).next().is_some_and(failed)),
        (Trouble::Flapping, ended_within(FLAPPING.1).filter(mishap).count() >= FLAPPING.0),
        (Trouble::NoStandby, *state == State::Led && candidates.len() == 1),
    ];
    checks.into_iter().filter_map(|(trouble, found)| found.then_some(trouble)).collect()
}
