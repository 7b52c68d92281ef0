//! `tenure console`.

use std::process::ExitCode;

use tokio::net::TcpListener;

use super::{Outcome, flags};
use crate::admin::Admin;
use crate::console::{self, Access};
use crate::operator::api;

/// Where the console listens by default.
pub const ADDRESS: &str = "127.0.0.1:8377";
/// How many reviews may be in flight at the API server.
const REVIEWS: usize = 16;

/// The verb's flags.
#[derive(clap::Args)]
#[command(mut_arg("namespace", |flag| flag.help("Show only this namespace [default: all]")))]
pub struct Args {
    /// Serve the console here
    #[arg(long, value_name = "ADDRESS", default_value = ADDRESS)]
    http: String,
    /// Who may use it
    #[arg(long, value_name = "MODE", default_value = "token")]
    auth: Auth,
    #[command(flatten)]
    connection: flags::Connection,
}

#[derive(Clone, Copy, clap::ValueEnum)]
enum Auth {
    /// Whoever has the link that it prints; on loopback only
    Token,
    /// Users of the Kubernetes cluster, as far as their roles on elections allow
    Kubernetes,
}

/// Runs the verb.
pub fn main(Args { http, auth, connection }: Args) -> Outcome {
    super::block_on(async {
        let stop = super::stop_signal()?;
        let admin = Admin::new(&connection.redis(), &connection.namespace(), connection.max_lease)?;
        let listener = TcpListener::from_std(crate::http::bind(&http)?)?;
        let access = match auth {
            Auth::Token => invite(&listener)?,
            Auth::Kubernetes => {
                let explain =
                    |error| format!("--auth kubernetes needs a pod's service account or a kubeconfig: {error}");
                let kube = kube::Client::try_default().await.map_err(explain)?;
                tracing::info!(address = %listener.local_addr()?, "serving the console");
                Access::Kubernetes(api::bounded(&kube, REVIEWS))
            }
        };
        tokio::select! {
            served = serve(listener, console::routes(admin, connection.namespace, access)) => served?,
            () = stop => {}
        }
        Ok(ExitCode::SUCCESS)
    })
}

/// Prints a link with a new token, which must not cross a network in the clear.
pub fn invite(listener: &TcpListener) -> Outcome<Access> {
    let address = listener.local_addr()?;
    if !address.ip().is_loopback() {
        let remedy = format!("listen on loopback, such as {ADDRESS}, or use --auth kubernetes");
        return Err(format!("on {address} the console's token would cross the network unencrypted; {remedy}").into());
    }
    let (access, link) = Access::by_link(address)?;
    println!("The console is at {link}");
    Ok(access)
}

/// Serves without Nagle's algorithm, which would hold back a small update.
pub async fn serve(listener: TcpListener, routes: axum::Router) -> Outcome<()> {
    let listener = axum::serve::ListenerExt::tap_io(listener, |stream| _ = stream.set_nodelay(true));
    Ok(axum::serve(listener, routes).await?)
}
