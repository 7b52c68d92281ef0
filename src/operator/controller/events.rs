//! The Events that a change of status calls for. kube's recorder would merge two elections into one Event.

use k8s_openapi::api::core::v1::ObjectReference;
use k8s_openapi::api::events::v1::Event;
use k8s_openapi::apimachinery::pkg::apis::meta::v1::{MicroTime, ObjectMeta};
use k8s_openapi::jiff::Timestamp;
use kube::Resource;

use super::status::is_true;
use super::traps::TRAPS;
use crate::operator::election::{Election, ElectionStatus};

/// The Events for going from `election`'s status to `new`, as reported by the operator `instance`.
pub fn between(election: &Election, new: &ElectionStatus, instance: &str) -> Vec<Event> {
    let old = election.status.clone().unwrap_or_default();
    let change = match (&old.leader, &new.leader, new.token) {
        (_, Some(leader), Some(token)) if new.token != old.token => {
            let after = old.leader.as_ref().map(|old| format!(", after {old}")).unwrap_or_default();
            Some(("Normal", "Elected", format!("{leader} leads with token {token}{after}")))
        }
        (Some(leader), None, _) => {
            Some(("Normal", "Vacant", format!("{leader} no longer leads, and nobody has followed")))
        }
        _ => None,
    };
    let warnings = new.conditions.iter().filter(|condition| match TRAPS.contains(&condition.type_.as_str()) {
        true => condition.status == "True" && !is_true(&old, &condition.type_),
        false => {
            let is_new = old.conditions.iter().all(|old| old.reason != condition.reason);
            is_new && ["NoCredentials", "RedisUnreachable"].contains(&condition.reason.as_str())
        }
    });
    let warnings = warnings.map(|condition| ("Warning", condition.reason.as_str(), condition.message.clone()));
    change.into_iter().chain(warnings).map(|news| event(election.object_ref(&()), instance, news)).collect()
}

/// An Event of this type, reason and note.
pub fn event(regarding: ObjectReference, instance: &str, (kind, reason, note): (&str, &str, String)) -> Event {
    let generate_name = regarding.name.as_ref().map(|name| format!("{name}-"));
    Event {
        metadata: ObjectMeta { generate_name, ..ObjectMeta::default() },
        type_: Some(kind.into()),
        reason: Some(reason.into()),
        note: Some(note[..note.floor_char_boundary(1024)].into()),
        action: Some("Observe".into()),
        regarding: Some(regarding),
        event_time: Some(MicroTime(Timestamp::now())),
        reporting_controller: Some("tenure.dev/operator".into()),
        reporting_instance: Some(instance.into()),
        ..Event::default()
    }
}
