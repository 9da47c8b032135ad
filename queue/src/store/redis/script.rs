//! The scripts, and the calls that run them on a shard.

use percent_encoding::{AsciiSet, NON_ALPHANUMERIC, percent_decode_str, utf8_percent_encode};
use redis::{Arg, Cmd};

use crate::clock::Micros;

#[derive(Clone, Copy, Debug, PartialEq)]
pub(super) enum Script {
    Put,
    Payload,
    Change,
    Advance,
    Claim,
    Upgrade,
    List,
    Survey,
    Find,
    Ids,
    Check,
}

impl Script {
    const ALL: [Self; 11] = [
        Self::Put,
        Self::Payload,
        Self::Change,
        Self::Advance,
        Self::Claim,
        Self::Upgrade,
        Self::List,
        Self::Survey,
        Self::Find,
        Self::Ids,
        Self::Check,
    ];

    fn source(self) -> String {
        // Redis refuses a script with a shebang before it starts, on a server that cannot be written.
        // All but a put may run when memory is full, so that the queue can drain.
        const DRAINS: &str = "#!lua flags=allow-oom\n";
        const READS: &str = include_str!("scripts/reading.lua");
        let (start, body) = match self {
            Self::Put => ("#!lua\n", include_str!("scripts/put.lua")),
            Self::Payload => ("#!lua\n", include_str!("scripts/payload.lua")),
            Self::Change => (DRAINS, include_str!("scripts/change.lua")),
            Self::Advance => (DRAINS, include_str!("scripts/advance.lua")),
            Self::Claim => (DRAINS, include_str!("scripts/claim.lua")),
            Self::Upgrade => (DRAINS, include_str!("scripts/upgrade.lua")),
            Self::List => (READS, include_str!("scripts/list.lua")),
            Self::Survey => (READS, include_str!("scripts/survey.lua")),
            Self::Find => (READS, include_str!("scripts/find.lua")),
            Self::Ids => (READS, include_str!("scripts/ids.lua")),
            Self::Check => (READS, include_str!("scripts/check.lua")),
        };
        format!("{start}local SCRIPT = '{self:?}'\n{}{body}", include_str!("scripts/shard.lua"))
    }

    /// The others are not repeated once sent: a second answer would not tell what the first run did.
    pub fn only_reads(self) -> bool {
        matches!(self, Self::List | Self::Survey | Self::Find | Self::Ids | Self::Check)
    }
}

/// The source and the hash of each. Not in a lazy static, which a fork could leave locked.
pub(super) struct Scripts([(String, String); Script::ALL.len()]);

impl Scripts {
    pub fn new() -> Self {
        let with_hash = |source: String| (redis::Script::new(&source).get_hash().into(), source);
        Self(Script::ALL.map(Script::source).map(with_hash))
    }

    /// The words that run `script` with a call's arguments. A server keeps a source that it is sent.
    pub fn command<'a>(
        &'a self,
        script: Script,
        sends_source: bool,
        call: &'a Call,
    ) -> Vec<&'a [u8]> {
        let (hash, source) = &self.0[script as usize];
        let start = if sends_source { ["EVAL", source] } else { ["EVALSHA", hash] };
        let arguments = call.arguments.args_iter().filter_map(|argument| match argument {
            Arg::Simple(bytes) => Some(bytes),
            _ => None,
        });
        let payloads = call.payloads.iter().copied().filter(|_| script == call.script);
        start.map(str::as_bytes).into_iter().chain(arguments).chain(payloads).collect()
    }
}

/// The names of one queue's keys.
pub(super) struct Keys {
    shards: Vec<[String; 7]>,
    pub channel: String,
}

impl Keys {
    pub fn new(name: &str, shards: usize) -> Self {
        const RESERVED: &AsciiSet = &NON_ALPHANUMERIC.remove(b'-').remove(b'_').remove(b'.');
        let name = utf8_percent_encode(name, RESERVED);
        // While a slot moves, Redis refuses a command for a key that is missing, and undoes nothing of
        // the script around it. With one that is always missing, it refuses the script before it starts.
        let of_shard = |shard| {
            ["head", "records", "payloads", "unclaimed", "claimed", "dead", "absent"]
                .map(|part| format!("tw:{{{name}:{shard}/{shards}}}:{part}"))
        };
        Self { shards: (0..shards).map(of_shard).collect(), channel: format!("tw:{name}") }
    }

    pub fn shards(&self) -> usize {
        self.shards.len()
    }

    /// Matches a key of each shard that holds a message, in any queue.
    pub fn pattern(&self) -> String {
        format!("tw:{{*:*/{}}}:records", self.shards())
    }

    /// The name of the queue, from a key that matches the pattern.
    pub fn name_in(&self, key: &[u8]) -> Option<String> {
        let (name, _) = str::from_utf8(key).ok()?.strip_prefix("tw:{")?.split_once(':')?;
        Some(percent_decode_str(name).decode_utf8().ok()?.into())
    }

    pub fn shard_of(&self, id: &[u8]) -> usize {
        match self.shards() {
            1 => 0,
            shards => crc32fast::hash(id) as usize % shards,
        }
    }

    /// A call that lacks only the script's own arguments.
    pub fn call<'a>(&self, script: Script, shard: usize, now: Option<Micros>) -> Call<'a> {
        let (keys, mut arguments) = (&self.shards[shard], Cmd::new());
        arguments.arg(keys.len()).arg(&keys[..]);
        arguments.arg(now.map_or(String::new(), |now| now.to_string())).arg(&self.channel);
        Call { script, shard, arguments, payloads: Vec::new(), durability: Durability::Unneeded }
    }
}

/// How much it matters that a write outlasts a crash or a failover.
#[derive(Clone, Copy, PartialEq)]
pub(super) enum Durability {
    /// Losing it costs at most another delivery.
    Unneeded,
    /// It waits for a replica, but a server that can promise nothing is still used, so that it can drain.
    Wanted,
    Required,
}

pub(super) struct Call<'a> {
    pub script: Script,
    pub shard: usize,
    pub arguments: Cmd,
    /// They follow the arguments, and are sent from where they are.
    pub payloads: Vec<&'a [u8]>,
    pub durability: Durability,
}
