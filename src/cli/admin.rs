//! The admin verbs: `status`, `history`, `transfer`, `step-down`, `pause` and `resume`.

mod report;
mod table;

use std::io::{self, IsTerminal, Write};
use std::process::ExitCode;
use std::time::Duration;

use serde::Serialize;

use super::{Outcome, flags};
use crate::admin::{Action, Admin, Picture, Request, Scope, State, local_user};

/// The verbs.
#[derive(clap::Subcommand)]
pub enum Verb {
    /// Show elections, held locks and the health of Redis
    Status(Status),
    /// Show who has led an election, and why each stopped
    History(Subject),
    /// Stop the leader's work, and let a chosen candidate take over
    Transfer {
        /// The id of the candidate that is to lead
        #[arg(long, value_name = "ID")]
        to: String,
        #[command(flatten)]
        order: Order,
    },
    /// Stop the leader's work, and let any other candidate take over
    StepDown(Order),
    /// Stop an election's work everywhere, until it is resumed
    Pause(Order),
    /// Lift a pause
    Resume(Order),
}

#[derive(Clone, Copy, PartialEq, Eq, clap::ValueEnum)]
enum Format {
    Table,
    Json,
}

/// The flags of every admin verb.
#[derive(clap::Args)]
#[command(about = None, long_about = None)]
struct Common {
    /// How to print the answer
    #[arg(long, short, value_name = "FORMAT", default_value = "table")]
    output: Format,
    #[command(flatten)]
    connection: flags::Connection,
}

/// The flags of `status`.
#[derive(clap::Args)]
pub struct Status {
    /// Show this election or lock in detail
    #[arg(long, alias = "election")]
    name: Option<String>,
    /// Show every namespace
    #[arg(long, short = 'A', conflicts_with = "name")]
    all_namespaces: bool,
    /// Show it again whenever it changes; JSON then takes one line each time
    #[arg(long, short)]
    watch: bool,
    #[command(flatten)]
    common: Common,
}

/// The flags of a verb about one election.
#[derive(clap::Args)]
pub struct Subject {
    /// The election
    #[arg(long, alias = "election")]
    name: String,
    #[command(flatten)]
    common: Common,
}

/// The flags of a verb that steers.
#[derive(clap::Args)]
pub struct Order {
    /// How long to wait for the work to stop or move; the order stands afterwards
    #[arg(long, value_name = "DURATION", value_parser = flags::duration, default_value = "60s")]
    wait: Duration,
    /// Who asks, for the record [default: USER@HOST]
    #[arg(long, value_name = "NAME")]
    by: Option<String>,
    #[command(flatten)]
    subject: Subject,
}

/// Runs one of them.
pub fn main(verb: Verb) -> Outcome {
    let outcome = super::block_on(async {
        match verb {
            Verb::Status(args) => status(args).await,
            Verb::History(subject) => history(subject).await,
            Verb::Transfer { to, order } => steer(Action::Transfer { to }, order).await,
            Verb::StepDown(order) => steer(Action::StepDown, order).await,
            Verb::Pause(order) => steer(Action::Pause, order).await,
            Verb::Resume(order) => steer(Action::Resume, order).await,
        }
    });
    match outcome {
        // As after `| head`.
        Err(error)
            if error.downcast_ref().is_some_and(|error: &io::Error| error.kind() == io::ErrorKind::BrokenPipe) => {}
        outcome => outcome?,
    }
    Ok(ExitCode::SUCCESS)
}

impl Common {
    fn admin(&self) -> Outcome<Admin> {
        Ok(Admin::new(&self.connection.redis(), &self.connection.namespace(), self.connection.max_lease)?)
    }

    fn print(&self, json: &impl Serialize, table: impl FnOnce() -> String) -> Outcome<()> {
        print(&if self.output == Format::Json { serde_json::to_string_pretty(json)? + "\n" } else { table() })
    }
}

fn print(text: &str) -> Outcome<()> {
    Ok(io::stdout().write_all(text.as_bytes())?)
}

async fn status(Status { name, all_namespaces, watch, common }: Status) -> Outcome<()> {
    let (admin, namespace) = (common.admin()?, common.connection.namespace());
    let scope = match name {
        _ if all_namespaces => Scope::Everything,
        Some(name) => Scope::Name(namespace, name),
        None => Scope::Namespace(namespace),
    };
    let picture = admin.overview(&scope).await?.into();
    if watch {
        return follow(&admin, &scope, common.output).await;
    }
    common.print(&report::json(&picture, &scope), || report::status(&picture, &scope))
}

/// A terminal is redrawn at each reading. Anything else gets a new report when more than the clock has moved.
async fn follow(admin: &Admin, scope: &Scope, format: Format) -> Outcome<()> {
    let redraw = format == Format::Table && io::stdout().is_terminal();
    let feed = admin.follow(scope.clone());
    let (mut pictures, mut shown) = (feed.watch(), Picture::default());
    loop {
        pictures.changed().await?;
        let picture = pictures.borrow_and_update().clone();
        if redraw {
            print(&format!("\x1b[H\x1b[2J{}", report::status(&picture, scope)))?;
        } else if !picture.is_like(&shown) {
            print(&match format {
                Format::Json => serde_json::to_string(&report::json(&picture, scope))? + "\n",
                Format::Table => report::status(&picture, scope) + "\n",
            })?;
        }
        shown = picture;
    }
}

async fn history(Subject { name, common }: Subject) -> Outcome<()> {
    let election = common.admin()?.election(&common.connection.namespace(), &name).await?;
    common.print(&election.history, || match election.state {
        State::Unknown => report::unknown(&election),
        _ => report::history(&election),
    })
}

async fn steer(action: Action, Order { wait, by, subject: Subject { name, common } }: Order) -> Outcome<()> {
    let request = Request { namespace: common.connection.namespace(), name, action, token: None };
    let steered = common.admin()?.steer(&request, &by.unwrap_or_else(local_user), wait).await?;
    common.print(&steered, || format!("{}\n", steered.message))
}
