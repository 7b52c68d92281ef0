//! The names of one namespace's keys and channels, and the ACL that covers them.

use std::sync::Arc;

use super::ConfigError;

/// Every command that a candidate or an admin verb sends to a plain node, or runs in a script.
pub const COMMANDS: &str = "eval evalsha time info publish subscribe unsubscribe mget set del pexpire pttl persist \
    hget hmget hgetall hscan hset hsetnx hdel zadd zrem zrank zrange zrangebyscore zremrangebyrank \
    zremrangebyscore";

/// The smallest `ACL SETUSER` rules under which tenure works in a namespace, on database 0 of a plain node.
pub fn acl_rules(namespace: &str) -> Vec<String> {
    let own = prefix(namespace);
    let scope = ["resetkeys".into(), "resetchannels".into(), format!("~{own}*"), format!("&{own}*"), "-@all".into()];
    scope.into_iter().chain(COMMANDS.split(' ').map(|command| format!("+{command}"))).collect()
}

/// The hash tag puts a whole namespace in one Cluster slot, whatever braces a name has.
fn prefix(namespace: &str) -> String {
    format!("tenure:{{{namespace}}}:")
}

/// Something to subscribe to.
#[derive(Clone, Debug, PartialEq, Eq, Hash)]
pub enum Channel {
    /// Writes to a name's entry.
    News(Arc<str>),
    /// What operators and impatient candidates ask of an election.
    Asks(Arc<str>),
    /// One standby's place in the line.
    Place(Arc<str>),
}

/// The keys of one namespace in one database.
#[derive(Clone, Debug)]
pub struct Keys {
    namespace: String,
    prefix: String,
    /// Databases share their channels, so a channel's name includes the database.
    channels: String,
}

impl Keys {
    /// Refuses a namespace that could reach outside its hash tag or its ACL pattern.
    pub fn new(namespace: &str, database: u32) -> Result<Self, ConfigError> {
        let allowed = |letter: char| letter.is_ascii_alphanumeric() || "._-".contains(letter);
        if !(1..=63).contains(&namespace.len()) || !namespace.chars().all(allowed) {
            return Err(ConfigError::Namespace(namespace.chars().take(80).collect()));
        }
        let prefix = prefix(namespace);
        Ok(Self { namespace: namespace.to_owned(), channels: format!("{prefix}{database}:"), prefix })
    }

    /// The namespace.
    pub fn namespace(&self) -> &str {
        &self.namespace
    }

    /// The hash that decides who leads.
    pub fn ledger(&self) -> String {
        format!("{}ledger", self.prefix)
    }

    /// The sorted set of election names, scored by when each was last visited.
    pub fn index(&self) -> String {
        format!("{}elections", self.prefix)
    }

    /// A name's key of one kind, such as `lock` or `history`.
    pub fn of(&self, kind: &str, name: &str) -> String {
        self.parts_of(kind, name).concat()
    }

    /// The same in pieces, which can be written out with no allocation.
    pub(super) fn parts_of<'a>(&'a self, kind: &'a str, name: &'a str) -> [&'a str; 4] {
        [&self.prefix, kind, ":", name]
    }

    /// How every channel's name starts. The scripts add the rest.
    pub(super) fn channels(&self) -> &str {
        &self.channels
    }

    /// A channel's name.
    pub fn channel(&self, channel: &Channel) -> String {
        match channel {
            Channel::News(name) => format!("{}news:{name}", self.channels),
            Channel::Asks(name) => format!("{}asks:{name}", self.channels),
            Channel::Place(member) => format!("{}place:{member}", self.channels),
        }
    }

    pub(super) fn parse_channel(&self, channel: &str) -> Option<Channel> {
        match channel.strip_prefix(&self.channels)?.split_once(':')? {
            ("news", name) => Some(Channel::News(name.into())),
            ("asks", name) => Some(Channel::Asks(name.into())),
            ("place", member) => Some(Channel::Place(member.into())),
            _ => None,
        }
    }
}
