//! What a pod asks for, read from its annotations and its owners.

use std::collections::BTreeMap;
use std::num::NonZeroU16;
use std::time::Duration;

use k8s_openapi::apimachinery::pkg::apis::meta::v1::ObjectMeta;

use super::Refusal;
use crate::elector::DEFAULT_LEASE;
use crate::operator::names::{self, NAME};
use crate::operator::owners::Owner;
use crate::operator::settings::Settings;
use crate::store::{MIN_LEASE, PRIORITIES};

pub(super) const CONTAINER: &str = "tenure.dev/container";
pub(super) const MODE: &str = "tenure.dev/mode";
pub(super) const PORT: &str = "tenure.dev/port";
const LEASE: &str = "tenure.dev/lease";
const PRIORITY: &str = "tenure.dev/priority";
const KNOWN: [&str; 6] = [NAME, CONTAINER, LEASE, PORT, PRIORITY, MODE];
const DEFAULT_CONTAINER: &str = "kubectl.kubernetes.io/default-container";

/// How a pod is guarded.
#[derive(Clone, Copy)]
pub(super) enum Mode {
    Run,
    Sidecar,
}

impl Mode {
    pub fn verb(self) -> &'static str {
        match self {
            Self::Run => names::RUN,
            Self::Sidecar => names::SIDECAR,
        }
    }
}

/// A pod's checked wishes, and the installation that serves them.
pub(super) struct Request<'a> {
    pub mode: Mode,
    pub election: String,
    pub lease: Duration,
    pub priority: Option<i16>,
    pub port: Option<u16>,
    /// The annotation that chooses the container, and its choice.
    pub container: Option<(&'static str, &'a str)>,
    pub job: Option<&'a Owner>,
    pub namespace: &'a str,
    pub settings: &'a Settings,
}

impl<'a> Request<'a> {
    pub fn read(
        metadata: &'a ObjectMeta,
        namespace: &'a str,
        owners: &'a [Owner],
        settings: &'a Settings,
    ) -> Result<Self, Refusal> {
        let annotations = Annotations(metadata.annotations.as_ref());
        annotations.refuse_unknown()?;
        let mode = annotations.parse(MODE, "run or sidecar", |text| {
            [Mode::Run, Mode::Sidecar].into_iter().find(|mode| mode.verb() == text)
        })?;
        let leases = format!("a duration from 500ms to {:?}, the installation's longest lease", settings.max_lease);
        let lease = annotations.parse(LEASE, &leases, |text| {
            humantime::parse_duration(text).ok().filter(|lease| (MIN_LEASE..=settings.max_lease).contains(lease))
        })?;
        let port = annotations.parse(PORT, "a port number", |text| text.parse().ok().map(NonZeroU16::get))?;
        Ok(Self {
            mode: mode.unwrap_or(Mode::Run),
            election: election(annotations.get(NAME), owners)?,
            lease: lease.unwrap_or(DEFAULT_LEASE.min(settings.max_lease)),
            priority: annotations.parse(PRIORITY, "a whole number from -1000 to 1000", |text| {
                text.parse().ok().filter(|priority| PRIORITIES.contains(priority))
            })?,
            port,
            container: [CONTAINER, DEFAULT_CONTAINER].into_iter().find_map(|key| Some((key, annotations.get(key)?))),
            job: owners.first().filter(|owner| is(owner, "batch/", "Job")),
            namespace,
            settings,
        })
    }
}

struct Annotations<'a>(Option<&'a BTreeMap<String, String>>);

impl<'a> Annotations<'a> {
    fn get(&self, key: &str) -> Option<&'a str> {
        self.0?.get(key).map(String::as_str)
    }

    fn parse<T>(
        &self,
        annotation: &'static str,
        expected: &str,
        parse: impl Fn(&str) -> Option<T>,
    ) -> Result<Option<T>, Refusal> {
        let bad = |value: &str| Refusal::BadAnnotation { annotation, value: value.into(), expected: expected.into() };
        self.get(annotation).map(|value| parse(value).ok_or_else(|| bad(value))).transpose()
    }

    /// A mistyped name would otherwise split one election in two without a word.
    fn refuse_unknown(&self) -> Result<(), Refusal> {
        // Charts often put one set of annotations on every object, and a copied pod carries the webhook's own.
        let is_ours = |key: &str| KNOWN.contains(&key) || [names::ELECTION, names::SELECTS_STANDBYS].contains(&key);
        match self.0.into_iter().flat_map(BTreeMap::keys).find(|key| key.starts_with("tenure.dev/") && !is_ours(key)) {
            Some(key) => Err(Refusal::UnknownAnnotation(key.clone(), KNOWN.join(", "))),
            None => Ok(()),
        }
    }
}

fn is(owner: &Owner, group: &str, kind: &str) -> bool {
    owner.reference.api_version.starts_with(group) && owner.reference.kind == kind
}

fn election(annotated: Option<&str>, owners: &[Owner]) -> Result<String, Refusal> {
    let name = match (annotated, owners.last()) {
        (Some(name), _) => name,
        (None, None) => return Err(Refusal::NoName),
        (None, Some(top)) if is(top, "apps/", "ReplicaSet") => return Err(Refusal::OnlyReplicaSet),
        (None, Some(top)) => &top.reference.name,
    };
    if names::is_election(name) { Ok(name.into()) } else { Err(Refusal::BadName(name.into())) }
}
