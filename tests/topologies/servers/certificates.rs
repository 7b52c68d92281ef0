//! A private certificate authority, with a certificate for servers and one for clients.

use rcgen::{BasicConstraints, CertificateParams, CertifiedIssuer, DnType, IsCa, KeyPair};
use tempfile::TempDir;

pub struct Certificates(TempDir);

impl Certificates {
    pub fn new() -> Self {
        let certificates = Self(TempDir::new().unwrap());
        certificates.rotate();
        certificates
    }

    /// Replaces every file, the authority's too. The servers' certificate names 127.0.0.1 only.
    pub fn rotate(&self) {
        let write = |file: &str, pem: String| std::fs::write(self.path(file), pem).unwrap();
        let named = |name: &str| {
            let mut params = CertificateParams::new(["127.0.0.1".to_owned()]).unwrap();
            params.distinguished_name.push(DnType::CommonName, name);
            params
        };
        let mut params = named("authority");
        params.is_ca = IsCa::Ca(BasicConstraints::Unconstrained);
        let authority = CertifiedIssuer::self_signed(params, KeyPair::generate().unwrap()).unwrap();
        write("ca.crt", authority.pem());
        for name in ["server", "client"] {
            let key = KeyPair::generate().unwrap();
            write(&format!("{name}.crt"), named(name).signed_by(&key, &authority).unwrap().pem());
            write(&format!("{name}.key"), key.serialize_pem());
        }
    }

    pub fn path(&self, file: &str) -> String {
        self.0.path().join(file).to_str().unwrap().into()
    }

    /// tenure's flags: the authority, and then the client's certificate and key.
    pub fn flags(&self) -> [String; 3] {
        [("ca", "ca.crt"), ("cert", "client.crt"), ("key", "client.key")]
            .map(|(flag, file)| format!("--tls-{flag}={}", self.path(file)))
    }

    /// Redis demands a client certificate by default.
    pub(super) fn server_arguments(&self, port: u16) -> Vec<String> {
        let settings = [
            ("port", port.to_string()),
            ("ca-cert-file", self.path("ca.crt")),
            ("cert-file", self.path("server.crt")),
            ("key-file", self.path("server.key")),
            ("replication", "yes".into()),
            ("cluster", "yes".into()),
        ];
        settings.into_iter().flat_map(|(name, value)| [format!("--tls-{name}"), value]).collect()
    }
}
