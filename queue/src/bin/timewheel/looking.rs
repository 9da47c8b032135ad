//! `list` and `show`.

use timewheel_queue::{DelayQueue, Message, MessageState};

use crate::arguments::{List, Selection};
use crate::escaping::{escaped, shortened};
use crate::failure::{Result, Status};
use crate::record::{Record, state_name};
use crate::rules::Series;
use crate::store::{STATES, Store, listing};
use crate::terminal::{Output, counted, note};
use crate::times;

const DEFAULT_ROWS: usize = 100;
/// A table is aligned in memory, so a long one is printed in parts.
const ROWS_AT_ONCE: usize = 1000;

pub fn list(store: &Store, List { state, limit, all }: List, output: &mut Output) -> Result {
    let queue = store.open(store.name())?;
    let limit = limit.unwrap_or(if all || output.is_json { usize::MAX } else { DEFAULT_ROWS });
    let mut messages = selected(&queue, state).peekable();
    if messages.peek().is_none() {
        store.suggest_other_queues(&queue);
    }
    let mut rows = Vec::new();
    if !output.is_json {
        rows.push(["ID", "STATE", "DUE", "ATTEMPT", "PAYLOAD", "ERROR", "RULE"].map(String::from));
    }
    for message in messages.by_ref().take(limit) {
        match output.is_json {
            true => output.json(&Record::new(store.name(), &message?))?,
            false => rows.push(row(message?)),
        }
        if rows.len() == ROWS_AT_ONCE {
            output.table(rows.drain(..))?;
        }
    }
    output.table(rows)?;
    if !output.is_json && messages.next().transpose()?.is_some() {
        note(format_args!("these are the first {limit}; --limit or --all shows more"));
    }
    Ok(())
}

/// As `stats` counts them, so a lapsed claim is due.
fn selected(
    queue: &DelayQueue,
    selection: Option<Selection>,
) -> Box<dyn Iterator<Item = Result<Message>> + '_> {
    use MessageState::{Claimed, Dead, Unclaimed};
    let now = times::now();
    let ready = move |state| {
        listing(queue, state).take_while(move |it| !it.as_ref().is_ok_and(|it| it.at > now))
    };
    let not_ready = move |state| {
        listing(queue, state).skip_while(move |it| it.as_ref().is_ok_and(|it| it.at <= now))
    };
    match selection {
        None => Box::new(STATES.into_iter().flat_map(|state| listing(queue, state))),
        Some(Selection::Waiting) => Box::new(not_ready(Unclaimed)),
        Some(Selection::Due) => Box::new(ready(Claimed).chain(ready(Unclaimed))),
        Some(Selection::Claimed) => Box::new(not_ready(Claimed)),
        Some(Selection::Unclaimed) => Box::new(listing(queue, Unclaimed)),
        Some(Selection::Dead) => Box::new(listing(queue, Dead)),
    }
}

fn row(message: Message) -> [String; 7] {
    // More than a cell shows, and less than a whole payload costs to escape.
    let start = &message.payload[..message.payload.len().min(256)];
    // An occurrence keeps its own time when it is put off.
    let due = if message.state == MessageState::Unclaimed { message.at } else { message.due };
    [
        message.id,
        state_name(message.state).into(),
        times::to_the_second(due),
        message.attempt.to_string(),
        shortened(&escaped(start)),
        shortened(&message.error.unwrap_or_default()),
        message.occurrence.as_ref().map(|it| shortened(&Series::of(it).pace())).unwrap_or_default(),
    ]
}

pub fn show(store: &Store, id: &str, only_payload: bool, output: &mut Output) -> Result {
    if only_payload && output.is_json {
        return Err(Status::BadInput.because("--payload cannot be used with --json"));
    }
    let (queue, name) = (store.open(store.name())?, store.name());
    let Some(message) = queue.get(id)? else {
        store.suggest_other_queues(&queue);
        return Err(Status::No.because(format!("there is no message '{id}' in '{name}'")));
    };
    match only_payload {
        true if output.is_terminal() => output.text(&escaped(&message.payload))?,
        true => output.bytes(&message.payload)?,
        false if output.is_json => output.json(&Record::new(name, &message))?,
        false => output.table(details(name, &message))?,
    }
    match message.is_damaged() {
        true => Err(Status::No.because(format!("'{id}' is damaged"))),
        false => Ok(()),
    }
}

fn details(queue: &str, message: &Message) -> impl Iterator<Item = [String; 2]> {
    let at_if = |state| (message.state == state).then(|| times::exact(message.at));
    let fields = [
        ("Queue", Some(queue.into())),
        ("Id", Some(message.id.clone())),
        ("State", Some(state_name(message.state).into())),
        ("Due", Some(times::exact(message.due))),
        ("Attempt", Some(message.attempt.to_string())),
        ("Next attempt", at_if(MessageState::Unclaimed).filter(|_| message.at > message.due)),
        ("Lease ends", at_if(MessageState::Claimed)),
        ("Died at", at_if(MessageState::Dead)),
        ("Error", message.error.clone()),
        ("Failed at", message.failed_at.map(times::exact)),
        ("Size", Some(counted(message.payload.len() as u64, "byte"))),
        ("Payload", Some(escaped(&message.payload))),
    ];
    let series = message.occurrence.as_ref().map(|it| Series::of(it).details());
    fields
        .into_iter()
        .chain(series.into_iter().flatten())
        .filter_map(|(label, value)| Some([label.into(), value?]))
}
