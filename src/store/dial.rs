//! Opens one connection, with the credentials and certificates that the files hold now.

use std::path::Path;
use std::time::Duration;

use redis::aio::MultiplexedConnection;
use redis::io::tcp::TcpSettings;
use redis::{
    AsyncConnectionConfig, ClientTlsConfig, ConnectionAddr, IntoConnectionInfo, ProtocolVersion, PushInfo,
    RedisConnectionInfo, TlsCertificates,
};
use tokio::sync::mpsc::UnboundedSender;

use super::{Address, ConfigError, Fault, RedisConfig, Secret, Target};

/// What is being dialled.
pub(super) enum Peer {
    /// A data node. Each call has the configured timeout.
    Server,
    /// A data node that also sends messages. The caller times its calls.
    Publisher(UnboundedSender<PushInfo>),
    /// A Sentinel, which has credentials of its own.
    Sentinel,
}

impl RedisConfig {
    /// A plain connection to any server, with the credentials and the TLS of the first URL.
    #[doc(hidden)]
    pub async fn connect(&self, host: &str, port: u16) -> Result<MultiplexedConnection, Fault> {
        self.dial(&Target::parse_all(self)?[0], &Address { host: host.to_owned(), port }, Peer::Server).await
    }

    /// Reads every file once, so that a wrong path fails at the start.
    pub(super) fn check_files(&self) -> Result<(), ConfigError> {
        password(None, self.password_file.as_deref())?;
        password(None, self.sentinel_password_file.as_deref())?;
        self.certificates().map(drop)
    }

    fn certificates(&self) -> Result<TlsCertificates, ConfigError> {
        let read = |path: &Option<_>| path.as_deref().map(pem).transpose();
        let pair = read(&self.tls_cert)?.zip(read(&self.tls_key)?);
        Ok(TlsCertificates {
            client_tls: pair.map(|(client_cert, client_key)| ClientTlsConfig { client_cert, client_key }),
            root_cert: read(&self.tls_ca)?,
        })
    }

    fn login(&self, target: &Target, peer: &Peer) -> Result<RedisConnectionInfo, ConfigError> {
        let (user, secret, file, database) = match (peer, &target.password) {
            (Peer::Sentinel, _) => {
                (self.sentinel_user.as_ref(), &self.sentinel_password, self.sentinel_password_file.as_deref(), 0)
            }
            (_, Some(_)) => (target.user.as_ref().or(self.user.as_ref()), &target.password, None, target.database),
            (_, None) => {
                let user = target.user.as_ref().or(self.user.as_ref());
                (user, &self.password, self.password_file.as_deref(), target.database)
            }
        };
        // RESP3 lets one connection carry both calls and published messages.
        let login = RedisConnectionInfo::default().set_protocol(ProtocolVersion::RESP3).set_skip_set_lib_name();
        let login = login.set_db(database.into());
        Ok(match (user, password(secret.as_ref(), file)?) {
            (None, None) => login,
            (user, password) => {
                login.set_username(user.map_or("default", String::as_str)).set_password(password.unwrap_or_default())
            }
        })
    }

    pub(super) async fn dial(
        &self,
        target: &Target,
        address: &Address,
        peer: Peer,
    ) -> Result<MultiplexedConnection, Fault> {
        let Address { host, port } = address.clone();
        let address = match target.tls {
            true => ConnectionAddr::TcpTls { host, port, insecure: false, tls_params: None },
            false => ConnectionAddr::Tcp(host, port),
        };
        let info = address.into_connection_info()?.set_tcp_settings(TcpSettings::default().set_nodelay(true));
        let info = info.set_redis_settings(self.login(target, &peer)?);
        let client = if target.tls {
            // Rustls panics if an application links two providers and has chosen neither.
            #[allow(deprecated, reason = "ring builds without a C++ toolchain or CMake")]
            let _ = rustls::crypto::ring::default_provider().install_default();
            redis::Client::build_with_tls(info, self.certificates()?)?
        } else {
            redis::Client::open(info)?
        };
        let options = AsyncConnectionConfig::new().set_connection_timeout(Some(self.connect_timeout));
        let options = match peer {
            Peer::Publisher(pushes) => options.set_push_sender(pushes).set_response_timeout(None::<Duration>),
            Peer::Server | Peer::Sentinel => options.set_response_timeout(Some(self.timeout)),
        };
        client.get_multiplexed_async_connection_with_config(&options).await.map_err(|error| match Fault::from(error) {
            fault if fault == Fault::closed() => {
                Fault::new("the server hung up at once; check whether it expects TLS, or a client certificate")
            }
            fault if fault == Fault::timeout() => Fault::new(format!("{fault}, and whether it expects TLS")),
            fault => fault,
        })
    }
}

fn read(path: &Path) -> Result<String, ConfigError> {
    let text = std::fs::read_to_string(path).map_err(|error| {
        ConfigError::File(format!("cannot read {}: {error}; give a readable file of UTF-8 text", path.display()))
    })?;
    Ok(text.trim_start_matches('\u{feff}').to_owned())
}

fn pem(path: &Path) -> Result<Vec<u8>, ConfigError> {
    let text = Some(read(path)?).filter(|text| text.contains("-----BEGIN "));
    text.map(String::into_bytes)
        .ok_or_else(|| ConfigError::File(format!("{} holds no certificate or key; give a PEM file", path.display())))
}

fn password(secret: Option<&Secret>, file: Option<&Path>) -> Result<Option<String>, ConfigError> {
    let Some(path) = file else { return Ok(secret.map(|secret| secret.expose().to_owned())) };
    let text = read(path)?;
    match text.strip_suffix("\r\n").or(text.strip_suffix('\n')).unwrap_or(&text) {
        "" => Err(ConfigError::File(format!("{} is empty; put the password in it", path.display()))),
        password => Ok(Some(password.to_owned())),
    }
}
