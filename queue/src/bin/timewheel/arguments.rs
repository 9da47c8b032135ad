//! The command line. The comments here are the text of `--help`.

use std::ffi::OsString;
use std::path::PathBuf;
use std::time::Duration;

use clap::{Args, Parser, Subcommand, ValueEnum};
use timewheel_queue::When;

use crate::rules::{Next, RuleFields};
use crate::times;

const EXAMPLES: &str = "\
Examples:
  export TIMEWHEEL_ADDRESS=orders.db
  timewheel put order-17 '2 lamps' --due 15m
  timewheel stats --watch
  timewheel list --state dead
  timewheel export | timewheel import - --address redis://localhost

Exit status:
  0  Done
  1  No: the message is missing or there already, you declined, or damage was found
  2  An argument or an input file is wrong
  3  The store or the system failed
  4  The store did not answer in time, and the command is safe to repeat";

/// Looks into a libtimewheel delay queue, changes it and moves it
#[derive(Parser)]
#[command(name = "timewheel", version, after_help = EXAMPLES)]
pub struct Arguments {
    #[command(subcommand)]
    pub command: Command,
    /// Print JSON, one object a line
    #[arg(long, global = true, help_heading = "Common options")]
    pub json: bool,
    #[command(flatten)]
    pub store: StoreArguments,
}

#[derive(Args)]
#[command(next_help_heading = "Common options")]
pub struct StoreArguments {
    // No -a: that is redis-cli's option for the password, which an error would repeat as a file's name.
    /// The path of an SQLite file, or a URL such as redis://host:6379
    #[arg(long, global = true, env = "TIMEWHEEL_ADDRESS", hide_env_values = true)]
    pub address: Option<OsString>,
    /// The queue [default: all for stats, export and check, and otherwise "default"]
    #[arg(short, long, global = true, value_name = "NAME")]
    pub queue: Option<String>,
    /// How long to wait for a locked file or a server [default: 10s]
    #[arg(long, global = true, value_name = "SPAN", value_parser = times::interval)]
    pub timeout: Option<Duration>,
    /// Redis over TLS: trust the certificates in this PEM file
    #[arg(long, global = true, value_name = "FILE")]
    pub ca_file: Option<PathBuf>,
    /// Do not wait for the disk or a replica, and accept any Redis persistence settings
    #[arg(long, global = true)]
    pub relaxed_sync: bool,
    /// Accept a Redis server whose eviction policy could drop messages
    #[arg(long, global = true)]
    pub allow_eviction: bool,
}

#[derive(Subcommand)]
pub enum Command {
    /// Count the messages of each queue
    #[command(
        after_help = "Examples:\n  timewheel stats --watch 5s\n  timewheel stats --prometheus"
    )]
    Stats(Stats),
    /// List the messages of a queue
    #[command(after_help = "Example:\n  timewheel list --queue mail --state dead --json")]
    List(List),
    /// Show one message, with its last error
    #[command(after_help = "Example:\n  timewheel show order-17 --payload > order.bin")]
    Show {
        /// The message's id
        id: String,
        /// Print only the payload: exact in a pipe or a file, and escaped on a terminal
        #[arg(long)]
        payload: bool,
    },
    /// Store a message
    #[command(after_help = "Examples:\n  timewheel put order-17 '2 lamps' --due 2h30m\n  \
                            timewheel put report --file report.pdf --due 2040-01-31T09:00:00+01:00\n  \
                            timewheel put bill-17 --cron '0 3 L * *' --timezone Europe/Berlin")]
    Put(Put),
    /// Show when a rule would come due. It needs no store
    #[command(after_help = "Example:\n  timewheel next '0 3 L * *' --timezone Europe/Berlin")]
    Next(Next),
    /// Delete messages by id, in any state
    #[command(after_help = "Example:\n  timewheel cancel order-17 order-18")]
    Cancel {
        /// The messages' ids
        #[arg(required = true, value_name = "ID")]
        ids: Vec<String>,
    },
    /// Give a message a new due time
    #[command(after_help = "Example:\n  timewheel reschedule order-17 15m")]
    Reschedule {
        /// The message's id
        id: String,
        /// A span such as 15m, a time such as 2040-01-31T09:00:00Z, now or never
        #[arg(value_parser = times::when)]
        when: When,
    },
    /// Revive dead letters, with their attempts at 0
    #[command(
        after_help = "Examples:\n  timewheel requeue order-17\n  timewheel requeue --all --due 5m"
    )]
    Requeue {
        /// The dead letters' ids
        #[arg(required_unless_present = "all", value_name = "ID")]
        ids: Vec<String>,
        /// Every dead letter of the queue
        #[arg(long, conflicts_with = "ids")]
        all: bool,
        #[command(flatten)]
        due: Due,
    },
    /// Delete all the dead letters of a queue, after asking
    #[command(after_help = "Example:\n  timewheel purge --queue mail --yes")]
    Purge {
        /// Do not ask
        #[arg(short, long)]
        yes: bool,
    },
    /// Write every message as JSON Lines
    #[command(after_help = "Example:\n  timewheel export --queue mail --output mail.jsonl")]
    Export {
        /// A new file, which appears once it is whole [default: standard output]
        #[arg(short, long, value_name = "FILE")]
        output: Option<PathBuf>,
    },
    /// Check a file of JSON Lines, then store the messages that are not there yet
    #[command(
        after_help = "Each message goes to the queue that its line names. --queue sends them all \
                            to one.\n\nExamples:\n  timewheel import mail.jsonl\n  \
                            echo '{\"id\": \"order-17\", \"payload\": \"2 lamps\"}' | timewheel import -"
    )]
    Import {
        /// The file, or - for standard input
        file: PathBuf,
    },
    /// Copy an SQLite file as it is at one moment, while it is in use
    #[command(after_help = "Example:\n  timewheel backup orders-monday.db")]
    Backup {
        /// A new file, which appears once it is whole
        file: PathBuf,
    },
    /// Look for damage in the store and in each message
    #[command(after_help = "Example:\n  timewheel check --address orders-monday.db")]
    Check,
}

#[derive(Args)]
pub struct Stats {
    /// Repeat at this interval until interrupted
    #[arg(short, long, value_name = "SPAN", value_parser = times::interval)]
    #[arg(num_args = 0..=1, default_missing_value = "2s")]
    pub watch: Option<Duration>,
    /// Print Prometheus's text format
    #[arg(long, conflicts_with = "watch")]
    pub prometheus: bool,
}

#[derive(Args)]
pub struct List {
    /// Only those that stats counts under this name. Unclaimed is waiting or due
    #[arg(short, long, ignore_case = true)]
    pub state: Option<Selection>,
    /// At most this many [default: 100 in a table, and all in JSON]
    #[arg(short = 'n', long, value_name = "COUNT")]
    pub limit: Option<usize>,
    /// Every message, however many
    #[arg(long, conflicts_with = "limit")]
    pub all: bool,
}

#[derive(Clone, Copy, ValueEnum)]
pub enum Selection {
    Waiting,
    Due,
    Unclaimed,
    Claimed,
    Dead,
}

#[derive(Args)]
pub struct Put {
    /// The message's id
    pub id: String,
    /// The payload [default: empty]
    pub payload: Option<OsString>,
    /// Read the payload from this file, or with - from standard input
    #[arg(short, long, conflicts_with = "payload")]
    pub file: Option<PathBuf>,
    #[command(flatten)]
    pub due: Due,
    /// Take the place of any message with this id
    #[arg(long)]
    pub replace: bool,
    #[command(flatten)]
    pub rule: RuleFields,
}

#[derive(Args)]
pub struct Due {
    /// A span such as 15m, a time such as 2040-01-31T09:00:00Z, now or never
    #[arg(long = "due", aliases = ["in", "at", "delay"], default_value = "now")]
    #[arg(value_parser = times::when)]
    pub when: When,
}
