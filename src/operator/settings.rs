//! What injected pods are told about the installation.

use std::time::Duration;

use k8s_openapi::api::core::v1::ResourceRequirements;

/// The installation, as far as it shows in a pod.
#[derive(Clone, Debug, Default)]
pub struct Settings {
    /// The image with the static binary at `/tenure`.
    pub image: String,
    /// Its pull policy, if not the default.
    pub image_pull_policy: Option<String>,
    /// Pull Secrets to add to the pod. They must exist in the pod's namespace.
    pub image_pull_secrets: Vec<String>,
    /// Requests and limits of the containers that tenure adds, if not the built-in ones.
    pub resources: Option<ResourceRequirements>,
    /// The longest lease that a pod may ask for.
    pub max_lease: Duration,
    /// How pods reach Redis.
    pub access: Access,
}

/// How pods reach Redis. Nothing here is secret.
#[derive(Clone, Debug, Default)]
pub struct Access {
    /// The `--redis` URLs.
    pub urls: Vec<String>,
    /// Whom pods log in as.
    pub login: Login,
    /// Further flags, the same in every pod, with their values.
    pub flags: Vec<(&'static str, String)>,
    /// Flags that name a file, which is under its [`key`] in the namespace's Secret.
    pub files: Vec<&'static str>,
}

/// Whom pods log in as.
#[derive(Clone, Debug, Default, PartialEq, Eq)]
pub enum Login {
    /// The namespace's own [`user`].
    #[default]
    PerNamespace,
    /// One user for all, or Redis's default user.
    Shared(Option<String>),
}

/// How the name of every namespace's Redis user starts.
pub const USER_PREFIX: &str = "tenure.";

/// The Redis user of a namespace.
pub fn user(namespace: &str) -> String {
    format!("{USER_PREFIX}{namespace}")
}

impl Settings {
    /// Every connection flag for a pod that mounts the [`CREDENTIALS`](super::names::CREDENTIALS) Secret at `mount`.
    pub fn connection_flags(&self, namespace: &str, mount: &str) -> Vec<String> {
        let Access { urls, login, flags, files } = &self.access;
        let user = match login {
            Login::PerNamespace => Some(user(namespace)),
            Login::Shared(user) => user.clone(),
        };
        let max_lease = format!("{}ms", self.max_lease.as_millis());
        (urls.iter().map(|url| ("redis", url.clone())))
            .chain([("namespace", namespace.to_owned()), ("max-lease", max_lease)])
            .chain(user.map(|user| ("user", user)))
            .chain(flags.iter().cloned())
            .chain(files.iter().map(|flag| (*flag, format!("{mount}/{}", key(flag)))))
            .map(|(flag, value)| format!("--{flag}={value}"))
            .collect()
    }
}

/// The key, in a namespace's Secret, of the file that a flag names.
pub fn key(flag: &str) -> &str {
    flag.trim_end_matches("-file")
}
