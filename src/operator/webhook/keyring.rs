//! The webhook's certificates, as their Secret holds them.
//!
//! The API server trusts three self-signed certificates: the previous, the current and the next. So the one that a
//! rotation brings in has long been trusted, and a replica that hears of it late is trusted still.

use std::collections::BTreeMap;
use std::sync::Arc;
use std::time::{Duration, SystemTime, UNIX_EPOCH};

use k8s_openapi::ByteString;
use rustls::ServerConfig;
use rustls::pki_types::pem::PemObject;
use rustls::pki_types::{CertificateDer, PrivateKeyDer};

use crate::operator::api::Failure;

const DAY: Duration = Duration::from_hours(24);
/// A certificate spends one period in each of its three roles.
const PERIOD: Duration = DAY.saturating_mul(90);
const VALIDITY: Duration = DAY.saturating_mul(365);
/// When the next rotation is due. Moving it into the past forces one.
const ROTATE_AT: &str = "rotate-at";
/// When the `next` certificate was made.
const MADE_AT: &str = "made-at";

/// The Secret's data.
#[derive(Clone, Default, PartialEq)]
pub struct Keyring(pub BTreeMap<String, ByteString>);

impl Keyring {
    /// What should replace this keyring, if it is due for rotation, empty or unusable.
    pub fn renewed(&self, host: &str, now: SystemTime) -> Result<Option<Self>, Failure> {
        let sound = self.identity("tls").is_ok() && self.identity("next").is_ok();
        if sound && self.time(ROTATE_AT).is_some_and(|due| now < due) {
            return Ok(None);
        }
        let mut ring = Self::default();
        ring.put("previous.crt", self.get("tls.crt"));
        if sound && self.time(MADE_AT).is_some_and(|made| now + PERIOD + DAY < made + VALIDITY) {
            ring.put("tls.crt", self.get("next.crt"));
            ring.put("tls.key", self.get("next.key"));
        } else {
            ring.issue("tls", host, now)?;
        }
        ring.issue("next", host, now)?;
        for (key, time) in [(MADE_AT, now), (ROTATE_AT, now + PERIOD)] {
            ring.put(key, humantime::format_rfc3339_seconds(time).to_string());
        }
        Ok(Some(ring))
    }

    /// The certificates that the API server should trust.
    pub fn bundle(&self) -> ByteString {
        ByteString(["previous.crt", "tls.crt", "next.crt"].map(|key| self.get(key)).concat())
    }

    /// What to serve now.
    pub fn current(&self) -> Result<Arc<ServerConfig>, Failure> {
        self.identity("tls").map(Arc::new)
    }

    fn identity(&self, role: &str) -> Result<ServerConfig, Failure> {
        let certificate = CertificateDer::from_pem_slice(self.get(&format!("{role}.crt")))?;
        let key = PrivateKeyDer::from_pem_slice(self.get(&format!("{role}.key")))?;
        #[allow(deprecated, reason = "ring builds without a C++ toolchain or CMake")]
        let builder = ServerConfig::builder_with_provider(Arc::new(rustls::crypto::ring::default_provider()));
        Ok(builder
            .with_safe_default_protocol_versions()?
            .with_no_client_auth()
            .with_single_cert(vec![certificate], key)?)
    }

    fn issue(&mut self, role: &str, host: &str, now: SystemTime) -> Result<(), Failure> {
        let now = rcgen::date_time_ymd(1970, 1, 1) + now.duration_since(UNIX_EPOCH)?;
        let mut params = rcgen::CertificateParams::new([host.to_owned()])?;
        params.distinguished_name.push(rcgen::DnType::CommonName, format!("tenure {:016x}", fastrand::u64(..)));
        (params.not_before, params.not_after) = (now - DAY, now + VALIDITY);
        let key = rcgen::KeyPair::generate()?;
        self.put(&format!("{role}.crt"), params.self_signed(&key)?.pem());
        self.put(&format!("{role}.key"), key.serialize_pem());
        Ok(())
    }

    fn time(&self, key: &str) -> Option<SystemTime> {
        humantime::parse_rfc3339(str::from_utf8(self.get(key)).ok()?.trim()).ok()
    }

    fn get(&self, key: &str) -> &[u8] {
        self.0.get(key).map_or(&[], |bytes| &bytes.0)
    }

    fn put(&mut self, key: &str, value: impl Into<Vec<u8>>) {
        self.0.insert(key.into(), ByteString(value.into()));
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn on_day(ring: &Keyring, day: u32) -> Option<Keyring> {
        ring.renewed("webhook.test", UNIX_EPOCH + DAY * (20_000 + day)).unwrap()
    }

    fn trusts(truster: &Keyring, server: &Keyring) -> bool {
        String::from_utf8(truster.bundle().0).unwrap().contains(str::from_utf8(server.get("tls.crt")).unwrap())
    }

    #[test]
    fn either_side_of_a_rotation_trusts_the_other() {
        let before = on_day(&Keyring::default(), 0).unwrap();
        assert!(on_day(&before, 89).is_none());
        let after = on_day(&before, 90).unwrap();
        assert_ne!(before.get("tls.key"), after.get("tls.key"));
        assert!(trusts(&before, &after) && trusts(&after, &before));
        assert!(!trusts(&on_day(&after, 180).unwrap(), &before));
    }

    #[test]
    fn a_certificate_that_would_expire_in_service_is_passed_over() {
        let old = on_day(&Keyring::default(), 0).unwrap();
        assert_ne!(on_day(&old, 300).unwrap().get("tls.crt"), old.get("next.crt"));
    }

    #[test]
    fn a_damaged_keyring_is_replaced_at_once() {
        let mut ring = on_day(&Keyring::default(), 0).unwrap();
        ring.put("tls.key", ring.get("next.key").to_vec());
        assert!(on_day(&ring, 1).unwrap().current().is_ok());
    }
}
