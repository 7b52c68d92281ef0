//! `tenure operator`.

use std::process::ExitCode;
use std::sync::Arc;
use std::time::Duration;

use axum::Router;
use axum::http::StatusCode;
use clap::Parser;
use k8s_openapi::api::core::v1::ResourceRequirements;
use kube::Api;

use super::candidacy::Candidacy;
use super::{Outcome, flags};
use crate::operator::controller::Gauges;
use crate::operator::credentials::{self, Users, Vault};
use crate::operator::settings::Settings;
use crate::operator::{self, Installation, api, election, names, uninstall, webhook};

/// How many API calls the controller, and apart from it the webhook, may have in flight.
const CALLS: usize = 16;
/// How long the API server may go on calling a replica that has been told to stop.
const DRAIN: Duration = Duration::from_secs(3);

/// The verb's flags.
#[derive(clap::Args)]
#[command(subcommand_negates_reqs = true)]
pub struct Args {
    #[command(subcommand)]
    chore: Option<Chore>,
    /// The image from which injected pods copy this binary
    #[arg(long, required = true)]
    image: Option<String>,
    /// Its pull policy
    #[arg(long, value_name = "POLICY", value_parser = ["Always", "IfNotPresent", "Never"])]
    image_pull_policy: Option<String>,
    /// A pull Secret to name in injected pods; may be repeated
    #[arg(long, value_name = "NAME")]
    image_pull_secret: Vec<String>,
    /// Requests and limits of the containers that tenure adds
    #[arg(long, value_name = "JSON", value_parser = |text: &str| serde_json::from_str::<ResourceRequirements>(text))]
    injected_resources: Option<ResourceRequirements>,
    /// Who makes each namespace's Redis user
    #[arg(long, value_name = "WHO", value_enum, default_value_t = Users::Managed)]
    users: Users,
    /// The name shown for this replica [default: the host name]
    #[arg(long)]
    id: Option<String>,
    /// Serve admission here, over TLS
    #[arg(long, value_name = "ADDRESS", default_value = ":8443")]
    webhook: String,
    /// Serve health and metrics here
    #[arg(long, value_name = "ADDRESS", default_value = ":8080")]
    http: String,
    #[command(flatten)]
    connection: flags::Connection,
}

#[derive(clap::Subcommand)]
enum Chore {
    /// Print the Election CRD
    Crd,
    /// Fail, and list them, while injected pods run
    UninstallCheck,
}

/// Runs the verb.
pub fn main(args: Args) -> Outcome {
    match args.chore {
        None => super::block_on(serve(args))?,
        Some(Chore::Crd) => print!("{}", election::definition()),
        Some(Chore::UninstallCheck) => {
            super::block_on(async { uninstall::check(api::bounded(&kube::Client::try_default().await?, 1)).await })?;
        }
    }
    Ok(ExitCode::SUCCESS)
}

async fn serve(args: Args) -> Outcome<()> {
    let stop = super::stop_signal()?;
    let (settings, namespace) = (args.settings()?, args.connection.namespace());
    let (admission, status) = (crate::http::bind(&args.webhook)?, crate::http::bind(&args.http)?);
    let kube = kube::Client::try_default().await?;
    let (webhook_kube, kube) = (api::bounded(&kube, CALLS), api::bounded(&kube, CALLS));

    let vault = args.open_vault(&kube).await?;
    let mut candidacy = Candidacy::start(&args.connection, &args.candidate())?;
    let installation = Arc::new(Installation {
        kube,
        namespace,
        id: candidacy.elector().id().into(),
        redis: args.connection.redis(),
        max_lease: args.connection.max_lease,
        users: args.users,
        vault,
        gauges: Gauges::register(candidacy.registry())?,
    });

    let trust = webhook::Trust::new(&webhook_kube, &installation.namespace);
    let listener = webhook::Listener::new(tokio::net::TcpListener::from_std(admission)?, trust.identity());
    // Ready means able to admit pods, which takes no Redis.
    let identity = trust.identity();
    let ready = move || {
        std::future::ready(if identity.borrow().is_some() { StatusCode::OK } else { StatusCode::SERVICE_UNAVAILABLE })
    };
    let routes = Router::new().route("/readyz", axum::routing::get(ready)).fallback_service(candidacy.routes());
    candidacy.serve(status, routes)?;

    let lead_until_stopped = async {
        tokio::select! {
            broken = operator::lead(&installation, candidacy.elector()) => broken?,
            () = stop => {}
        }
        tokio::join!(candidacy.finish(), tokio::time::sleep(DRAIN));
        Ok(())
    };
    tokio::select! {
        stopped = lead_until_stopped => stopped,
        served = axum::serve(listener, webhook::routes(webhook_kube, settings)) => Ok(served?),
        never = trust.keep() => match never {},
    }
}

impl Args {
    fn settings(&self) -> Outcome<Settings> {
        Ok(Settings {
            image: self.image.clone().unwrap_or_default(),
            image_pull_policy: self.image_pull_policy.clone(),
            image_pull_secrets: self.image_pull_secret.clone(),
            resources: self.injected_resources.clone(),
            max_lease: self.connection.max_lease,
            access: credentials::access(&self.connection.redis(), self.users)?,
        })
    }

    /// The replicas' own election.
    fn candidate(&self) -> flags::Candidate {
        #[derive(Parser)]
        struct Line {
            #[command(flatten)]
            candidate: flags::Candidate,
        }
        let configmap = format!("--configmap={}", crate::kube::default_name(names::OPERATOR));
        let mut candidate = Line::parse_from(["tenure", "--name", names::OPERATOR, &configmap]).candidate;
        candidate.id.clone_from(&self.id);
        candidate.lease = candidate.lease.min(self.connection.max_lease);
        candidate
    }

    /// The password goes into a file so that admin verbs in the same container find it.
    async fn open_vault(&self, kube: &kube::Client) -> Outcome<Vault> {
        if self.users != Users::Bundled {
            return Ok(Vault::default());
        }
        let path = self.connection.password_file.as_ref().ok_or("--users bundled needs --password-file")?;
        let vault = Vault::open(&Api::namespaced(kube.clone(), &self.connection.namespace())).await?;
        std::fs::write(path, &vault.own).map_err(|error| format!("cannot write {}: {error}", path.display()))?;
        Ok(vault)
    }
}
