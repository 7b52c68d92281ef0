//! Decides what the ConfigMap should hold.

use std::collections::BTreeMap;

use k8s_openapi::jiff::Timestamp;

use crate::Leader;

type Data = BTreeMap<String, String>;

/// What there is to publish.
#[derive(Clone, Debug, PartialEq, Eq)]
pub(super) enum Notice {
    Leads(Leader),
    /// The leadership with this token has ended, and a successor may have written already.
    Ended(u64),
    /// Nobody leads.
    Vacant,
}

/// The token in a ConfigMap, or 0.
pub fn published_token(data: &Data) -> u64 {
    data.get("token").and_then(|token| token.parse().ok()).unwrap_or(0)
}

impl Notice {
    /// The data to write in place of `data`, unless it says this already or tells of a later leadership.
    pub fn apply(&self, data: &Data) -> Option<Data> {
        let stored = published_token(data);
        let (id, token, since) = match self {
            Self::Leads(leader) => (&*leader.id, leader.token, Timestamp::try_from(leader.since).ok()),
            Self::Ended(token) => ("", *token, None),
            Self::Vacant => ("", stored, None),
        };
        let since = since.map(|since| format!("{since:.3}")).unwrap_or_default();
        let mut next = data.clone();
        next.extend(
            [("leader", id.into()), ("token", token.to_string()), ("since", since)]
                .map(|(key, value)| (key.into(), value)),
        );
        (token >= stored && next != *data).then_some(next)
    }
}

#[cfg(test)]
mod tests {
    use std::time::{Duration, SystemTime};

    use super::*;

    fn data(leader: &str, token: &str, since: &str) -> Data {
        let pairs = [("leader", leader), ("token", token), ("since", since), ("note", "kept")];
        pairs.map(|(key, value)| (key.into(), value.into())).into()
    }

    fn leads(id: &str, token: u64) -> Notice {
        Notice::Leads(Leader { id: id.into(), token, since: SystemTime::UNIX_EPOCH + Duration::from_millis(1500) })
    }

    #[test]
    fn a_new_leader_is_written_once_and_other_keys_stay() {
        let written = data("b", "8", "1970-01-01T00:00:01.500Z");
        assert_eq!(leads("b", 8).apply(&data("a", "7", "then")), Some(written.clone()));
        assert_eq!(leads("b", 8).apply(&written), None);
    }

    #[test]
    fn the_token_is_never_lowered() {
        assert_eq!(leads("a", 7).apply(&data("b", "8", "now")), None);
        assert_eq!(Notice::Vacant.apply(&data("b", "8", "now")), Some(data("", "8", "")));
    }

    #[test]
    fn a_release_empties_the_leader_unless_a_successor_has_written() {
        assert_eq!(Notice::Ended(7).apply(&data("a", "7", "then")), Some(data("", "7", "")));
        assert_eq!(Notice::Ended(7).apply(&data("b", "8", "now")), None);
    }
}
