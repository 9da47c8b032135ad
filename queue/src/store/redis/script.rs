//! The scripts, and the calls that run them on a shard.

use std::sync::LazyLock;

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, utf8_percent_encode};
use redis::Cmd;

use crate::clock::Micros;

pub(super) struct Script {
    source: &'static str,
    hash: LazyLock<String>,
    /// Whether its answer would still be true if it had already run unseen. A claim's would: what the
    /// first took is delivered again when its lease lapses.
    pub is_repeatable: bool,
}

macro_rules! script {
    ($name:ident, $file:literal, $is_repeatable:literal) => {
        pub(super) static $name: Script = Script {
            source: concat!(include_str!("scripts/shard.lua"), include_str!($file)),
            hash: LazyLock::new(|| redis::Script::new($name.source).get_hash().into()),
            is_repeatable: $is_repeatable,
        };
    };
}

script!(PUT, "scripts/put.lua", false);
script!(CHANGE, "scripts/change.lua", false);
script!(CLAIM, "scripts/claim.lua", true);
script!(LIST, "scripts/list.lua", true);
script!(SURVEY, "scripts/survey.lua", true);

/// The names of one queue's keys.
pub(super) struct Keys {
    shards: Vec<[String; 6]>,
    pub channel: String,
}

impl Keys {
    pub fn new(name: &str, shards: usize) -> Self {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let name = utf8_percent_encode(name, RESERVED);
        let of_shard = |shard| {
            ["head", "records", "payloads", "unclaimed", "claimed", "dead"]
                .map(|part| format!("tw:{{{name}:{shard}/{shards}}}:{part}"))
        };
        Self { shards: (0..shards).map(of_shard).collect(), channel: format!("tw:{name}") }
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
    pub fn call(&self, script: &'static Script, shard: usize, now: Option<Micros>) -> Call {
        let keys = &self.shards[shard];
        let mut command = redis::cmd("EVALSHA");
        command.arg(&*script.hash).arg(keys.len()).arg(&keys[..]);
        command.arg(now.map_or(String::new(), |now| now.to_string())).arg(&self.channel);
        Call { script, shard, command }
    }
}

pub(super) struct Call {
    pub script: &'static Script,
    pub shard: usize,
    pub command: Cmd,
}

impl Call {
    /// For a server that does not have the script. It keeps it afterwards.
    pub fn send_source(&mut self) {
        let mut command = redis::cmd("EVAL");
        command.arg(self.script.source);
        for argument in self.command.args_iter().skip(2) {
            if let redis::Arg::Simple(bytes) = argument {
                command.arg(bytes);
            }
        }
        self.command = command;
    }
}
