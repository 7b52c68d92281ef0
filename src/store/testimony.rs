//! Asks one Sentinel, or one member of a Cluster, which primary counts.

use std::collections::HashMap;

use redis::aio::MultiplexedConnection;

use super::{Address, Fault, Kind, Node};
use crate::protocol::{Authority, Testimony};

const SLOTS: usize = 16384;

/// Asks the witness at `address`, to which `connection` leads.
pub async fn of(
    node: &Node,
    connection: &mut MultiplexedConnection,
    address: &Address,
) -> Result<Testimony<Address>, Fault> {
    let target = node.target();
    match &target.kind {
        Kind::Sentinel { name } => of_sentinel(connection, address, &target.addresses, name).await,
        _ => of_member(connection, address, &node.keys().ledger(), target.tls).await,
    }
}

async fn of_sentinel(
    connection: &mut MultiplexedConnection,
    witness: &Address,
    sentinels: &[Address],
    name: &str,
) -> Result<Testimony<Address>, Fault> {
    // In mid-failover `SENTINEL MASTER` has the new epoch beside the old address, so the address is asked for apart.
    let mut questions = redis::pipe();
    questions.cmd("SENTINEL").arg("MASTER").arg(name).cmd("SENTINEL").arg("GET-MASTER-ADDR-BY-NAME").arg(name);
    let (state, (host, port)): (HashMap<String, String>, _) = questions.query_async(connection).await?;
    let term = state.get("config-epoch").and_then(|term| term.parse().ok()).ok_or_else(Fault::garbled)?;
    let names = Authority { primary: Address { host, port }, term, witnesses: sentinels.to_vec(), retired: Vec::new() };
    Ok(Testimony { witness: witness.clone(), names })
}

async fn of_member(
    connection: &mut MultiplexedConnection,
    dialled: &Address,
    key: &str,
    by_name: bool,
) -> Result<Testimony<Address>, Fault> {
    let mut questions = redis::pipe();
    questions.cmd("CLUSTER").arg("KEYSLOT").arg(key).cmd("CLUSTER").arg("NODES");
    let (slot, table): (u16, String) = questions.query_async(connection).await?;
    read_table(&table, dialled, slot, by_name)
        .ok_or_else(|| Fault::new("some slots have no primary; assign them all, as `redis-cli --cluster fix` does"))
}

/// One line of `CLUSTER NODES`.
pub struct Member<'a> {
    /// Where it is.
    pub address: Address,
    flags: &'a str,
    term: &'a str,
    slots: Vec<&'a str>,
}

impl<'a> Member<'a> {
    /// Reads a line from the server at `dialled`. With `by_name`, as TLS needs, a member that announces a host name
    /// goes by it.
    pub fn read(line: &'a str, dialled: &Address, by_name: bool) -> Option<Self> {
        let columns: Vec<_> = line.split(' ').collect();
        let [_, endpoint, flags, _, _, _, term, _, ref slots @ ..] = columns[..] else { return None };
        let (ip, port) = endpoint.split('@').next()?.rsplit_once(':')?;
        let name = endpoint.split(',').nth(1).filter(|name| by_name && !name.is_empty());
        // A member that has met no other does not know its own address.
        let host = name.unwrap_or(if flags.contains("myself") && ip.is_empty() { &dialled.host } else { ip });
        Some(Self {
            address: Address { host: host.to_owned(), port: port.parse().ok()? },
            flags,
            term,
            slots: slots.into(),
        })
    }

    /// Whether it has this flag.
    pub fn is(&self, flag: &str) -> bool {
        self.flags.split(',').any(|own| own == flag)
    }
}

/// Reads `CLUSTER NODES`. A member that knows no owner for some slot may not know all the witnesses, so it has nothing
/// to say.
fn read_table(table: &str, dialled: &Address, slot: u16, by_name: bool) -> Option<Testimony<Address>> {
    let (mut witness, mut owner, mut witnesses, mut retired) = (None, None, Vec::new(), Vec::new());
    let mut assigned = 0;
    for line in table.lines() {
        let member = Member::read(line, dialled, by_name)?;
        let Member { address, term, slots, .. } = &member;
        let ranges = || {
            slots.iter().filter_map(|range| {
                let (first, last) = range.split_once('-').unwrap_or((range, range));
                Some(first.parse::<u16>().ok()?..=last.parse().ok()?)
            })
        };
        if ranges().any(|range| range.contains(&slot)) {
            owner = Some((address.clone(), term.parse().ok()?));
        }
        assigned += ranges().map(|range| range.len()).sum::<usize>();
        if ranges().next().is_some() {
            witnesses.push(address.clone());
        } else if member.is("master") && !member.is("noaddr") && !member.is("handshake") {
            retired.push(address.clone());
        }
        if member.is("myself") {
            witness = Some(member.address);
        }
    }
    let (primary, term) = owner.filter(|_| assigned == SLOTS)?;
    Some(Testimony { witness: witness?, names: Authority { primary, term, witnesses, retired } })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_primaries_with_slots_are_witnesses_and_a_migrating_slot_stays_with_its_owner() {
        let table = "a 10.0.0.1:1@11,one myself,master - 0 0 4 connected 0-99 [100-<-b]\n\
                     b 10.0.0.2:2@12,two master - 0 0 7 connected 100 101-16383\n\
                     c 10.0.0.3:3@13 slave b 0 0 7 connected\n\
                     e 10.0.0.5:5@15 master,fail - 0 0 1 disconnected\n\
                     d :0@0 master,fail,noaddr - 0 0 2 disconnected\n";
        let at = |host: &str, port| Address { host: host.into(), port };
        let said = read_table(table, &at("seed", 1), 100, false).unwrap();
        let witnesses = vec![at("10.0.0.1", 1), at("10.0.0.2", 2)];
        assert_eq!(said.witness, at("10.0.0.1", 1));
        assert_eq!(
            said.names,
            Authority { primary: at("10.0.0.2", 2), term: 7, witnesses, retired: vec![at("10.0.0.5", 5)] }
        );
        assert_eq!(read_table(table, &at("seed", 1), 100, true).unwrap().names.primary, at("two", 2));
        assert_eq!(read_table(&table.replace(" 0-99", ""), &at("seed", 1), 100, false), None);
    }
}
