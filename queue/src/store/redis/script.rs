//! The scripts, and the calls that run them on a shard.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redis::Cmd;

use crate::clock::Micros;

#[derive(Clone, Copy)]
pub(super) enum Script {
    Put,
    Change,
    Claim,
    List,
    Survey,
}

impl Script {
    const ALL: [Self; 5] = [Self::Put, Self::Change, Self::Claim, Self::List, Self::Survey];

    fn source(self) -> String {
        let body = match self {
            Self::Put => include_str!("scripts/put.lua"),
            Self::Change => include_str!("scripts/change.lua"),
            Self::Claim => include_str!("scripts/claim.lua"),
            Self::List => include_str!("scripts/list.lua"),
            Self::Survey => include_str!("scripts/survey.lua"),
        };
        [include_str!("scripts/shard.lua"), body].concat()
    }

    /// The others are not repeated once sent: a second answer would not tell what the first run did.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::List | Self::Survey)
    }
}

/// The names of one queue's keys.
pub(super) struct Keys {
    shards: Vec<[String; 6]>,
    pub channel: String,
    /// Not in a lazy static, which a fork could leave locked.
    script_hashes: [String; Script::ALL.len()],
}

impl Keys {
    pub fn new(name: &str, shards: usize) -> Self {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let name = utf8_percent_encode(name, RESERVED);
        let of_shard = |shard| {
            ["head", "records", "payloads", "unclaimed", "claimed", "dead"]
                .map(|part| format!("tw:{{{name}:{shard}/{shards}}}:{part}"))
        };
        Self {
            shards: (0..shards).map(of_shard).collect(),
            channel: format!("tw:{name}"),
            script_hashes: Script::ALL
                .map(|script| redis::Script::new(&script.source()).get_hash().into()),
        }
    }

    pub fn shards(&self) -> usize {
        self.shards.len()
    }

    pub fn shard_of(&self, id: &str) -> usize {
        match self.shards() {
            1 => 0,
            shards => crc32fast::hash(id.as_bytes()) as usize % shards,
        }
    }

    /// A call that lacks only the script's own arguments.
    pub fn call(&self, script: Script, shard: usize, now: Option<Micros>) -> Call {
        let keys = &self.shards[shard];
        let mut command = redis::cmd("EVALSHA");
        command.arg(&self.script_hashes[script as usize]).arg(keys.len()).arg(&keys[..]);
        command.arg(now.map_or(String::new(), |now| now.to_string())).arg(&self.channel);
        Call { script, shard, command }
    }
}

pub(super) struct Call {
    pub script: Script,
    pub shard: usize,
    pub command: Cmd,
}

impl Call {
    /// For a server that does not have the script. It keeps it afterwards.
    pub fn send_source(&mut self) {
        let mut command = redis::cmd("EVAL");
        command.arg(self.script.source());
        for argument in self.command.args_iter().skip(2) {
            if let redis::Arg::Simple(bytes) = argument {
                command.arg(bytes);
            }
        }
        self.command = command;
    }
}
