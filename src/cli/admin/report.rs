//! What `status` and `history` print.

use std::time::Duration;

use serde::Serialize;

use super::table::{columns, instant, or_dash, span, table};
use crate::admin::{Candidate, Election, Kind, Leadership, NodeHealth, Picture, Scope, Signed, State, Time};

/// The JSON of `status`.
#[derive(Serialize)]
pub struct Json<'a> {
    #[serde(flatten)]
    body: Body<'a>,
    nodes: &'a [NodeHealth],
    /// Under `--watch`, why the rest is out of date.
    #[serde(skip_serializing_if = "Option::is_none")]
    stale: Option<String>,
}

#[derive(Serialize)]
#[serde(untagged)]
enum Body<'a> {
    One(&'a Election),
    Many { elections: Vec<&'a Election>, locks: Vec<&'a Election> },
}

fn body<'a>(picture: &'a Picture, scope: &Scope) -> Body<'a> {
    let all = || picture.elections.values().map(|election| &**election);
    if let (Scope::Name(..), Some(election)) = (scope, all().next()) {
        return Body::One(election);
    }
    let (locks, elections) = all().partition(|election| election.kind == Kind::Lock);
    Body::Many { elections, locks }
}

/// `status`, for programs.
pub fn json<'a>(picture: &'a Picture, scope: &Scope) -> Json<'a> {
    Json { body: body(picture, scope), nodes: &picture.nodes, stale: picture.problem.as_ref().map(ToString::to_string) }
}

/// `status`, for people.
pub fn status(picture: &Picture, scope: &Scope) -> String {
    let stale = picture.problem.as_ref().map(|problem| format!("OUT OF DATE: {problem}\n"));
    let parts = match body(picture, scope) {
        Body::One(election) if election.state == State::Unknown => [Some(unknown(election)), None],
        Body::One(election) => [Some(details(election)), candidates(&election.candidates)],
        Body::Many { elections, locks } if elections.is_empty() && locks.is_empty() => [Some(nothing(scope)), None],
        Body::Many { elections, locks } => [election_table(&elections), lock_table(&locks)],
    };
    stale.into_iter().chain(parts.into_iter().flatten()).chain([nodes(&picture.nodes)]).collect::<Vec<_>>().join("\n")
}

fn nothing(scope: &Scope) -> String {
    match scope {
        Scope::Namespace(namespace) => {
            format!("No elections or locks in the namespace {namespace}; try --all-namespaces.\n")
        }
        _ => "No elections or locks.\n".into(),
    }
}

/// What to say of a name that Redis does not know.
pub fn unknown(election: &Election) -> String {
    format!("Nothing is known of {election}; `tenure status --all-namespaces` lists what is.\n")
}

fn election_table(elections: &[&Election]) -> Option<String> {
    let row = |election: &&Election| {
        let [namespace, name, leader, held, lease, token] = holding(election);
        let (state, candidates) = (election.state.to_string(), election.candidates.len().to_string());
        [namespace, name, state, leader, held, lease, token, candidates, troubles(election)]
    };
    let headings = ["NAMESPACE", "ELECTION", "STATE", "LEADER", "FOR", "LEASE", "TOKEN", "CANDIDATES", "TROUBLE"];
    (!elections.is_empty()).then(|| table(headings, elections.iter().map(row)))
}

fn lock_table(locks: &[&Election]) -> Option<String> {
    let headings = ["NAMESPACE", "LOCK", "HOLDER", "FOR", "LEASE", "TOKEN"];
    (!locks.is_empty()).then(|| table(headings, locks.iter().map(|lock| holding(lock))))
}

fn holding(election: &Election) -> [String; 6] {
    let Election { namespace, name, leader, since, token, .. } = election;
    let held = since.map(|since| span(Time::now().since(since)));
    [
        namespace.clone(),
        name.clone(),
        or_dash(leader.as_ref()),
        or_dash(held),
        or_dash(lease(election)),
        or_dash(*token),
    ]
}

fn lease(election: &Election) -> Option<String> {
    let [left, whole] = [election.remaining_ms?, election.lease_ms?].map(Duration::from_millis);
    Some(format!("{}/{whole:?}", span(left)))
}

fn troubles(election: &Election) -> String {
    election.troubles.iter().map(ToString::to_string).collect::<Vec<_>>().join(", ")
}

fn details(election: &Election) -> String {
    let ago = |time| format!("{} ({} ago)", instant(time), span(Time::now().since(time)));
    let signed = |order: &Option<Signed>| order.as_ref().map(|order| format!("by {} at {}", order.by, ago(order.at)));
    let (kind, holder) = if election.kind == Kind::Lock { ("Lock:", "Holder:") } else { ("Election:", "Leader:") };
    let facts = [
        (kind, Some(election.to_string())),
        ("State:", Some(election.state.to_string())),
        ("Trouble:", Some(troubles(election)).filter(|text| !text.is_empty())),
        (holder, Some(or_dash(election.leader.as_ref()))),
        ("Since:", election.since.map(ago)),
        ("Token:", election.token.map(|token| token.to_string())),
        ("Lease:", lease(election)),
        ("Successor:", election.successor.clone()),
        ("Paused:", signed(&election.manual_pause)),
        ("spec.paused:", signed(&election.resource_pause)),
        ("Resumed:", signed(&election.resumed)),
    ];
    columns(facts.into_iter().filter_map(|(label, fact)| Some([label.to_owned(), fact?])))
}

fn candidates(candidates: &[Candidate]) -> Option<String> {
    let row = |Candidate { id, host, version, priority, leading, .. }: &Candidate| {
        let role = if *leading { "leader" } else { "standby" };
        [id.clone(), role.into(), priority.to_string(), host.clone(), version.clone()]
    };
    (!candidates.is_empty())
        .then(|| table(["CANDIDATE", "ROLE", "PRIORITY", "HOST", "VERSION"], candidates.iter().map(row)))
}

fn nodes(nodes: &[NodeHealth]) -> String {
    let row = |node: &NodeHealth| {
        let quarantine = (node.quarantine_ms > 0).then(|| span(Duration::from_millis(node.quarantine_ms)));
        let health = node.problem.as_ref().map_or("up".into(), |problem| format!("down: {problem}"));
        [node.address.clone(), or_dash(quarantine), health]
    };
    table(["REDIS", "QUARANTINE", "HEALTH"], nodes.iter().map(row))
}

/// `history`, for people. The gap is the time without a leader before each leadership.
pub fn history(election: &Election) -> String {
    if election.history.is_empty() {
        return format!("No leadership of {election} is on record.\n");
    }
    let earlier = election.history.iter().skip(1).map(|earlier| earlier.end).chain([None]);
    let row = |(leadership, earlier_end): (&Leadership, Option<Time>)| {
        let Leadership { token, id, start, end, .. } = leadership;
        let (length, gap) =
            (end.unwrap_or_else(Time::now).since(*start), earlier_end.map(|end| span(start.since(end))));
        let (start, end) = (instant(*start), or_dash(end.map(instant)));
        [token.to_string(), id.clone(), start, end, span(length), or_dash(gap), reason(leadership)]
    };
    table(["TOKEN", "LEADER", "START", "END", "LENGTH", "GAP", "REASON"], election.history.iter().zip(earlier).map(row))
}

fn reason(Leadership { reason, exit_status, by, .. }: &Leadership) -> String {
    match (reason, exit_status, by) {
        (None, ..) => "(leading)".into(),
        (Some(reason), _, Some(by)) => format!("{reason} by {by}"),
        (Some(reason), Some(status), None) => format!("{reason} with status {status}"),
        (Some(reason), None, None) => reason.to_string(),
    }
}
