//! `put`, `cancel`, `reschedule`, `requeue` and `purge`.

use std::io::Read;
use std::path::Path;

use serde_json::json;
use timewheel_queue::{DelayQueue, Error, MAX_PAYLOAD, MessageState, QueueItem, When};

use crate::arguments::Put;
use crate::failure::{Result, Status};
use crate::record::state_name;
use crate::store::Store;
use crate::terminal::{Output, confirm, counted, input, note};

pub fn put(store: &Store, arguments: Put, output: &mut Output) -> Result {
    let Put { id, payload, file, due, replace, rule } = arguments;
    let payload = match file {
        Some(path) => read_payload(&path)?,
        None => payload.unwrap_or_default().into_encoded_bytes(),
    };
    let rule = rule.checked().map_err(|cause| Status::BadInput.because(cause))?;
    let item = match &rule {
        None => QueueItem::new(&id, &payload, due.when),
        Some(rule) if due.when == When::After(0) => QueueItem::recurring(&id, &payload, rule),
        Some(_) => {
            return Err(Status::BadInput.because("a recurring message takes --start, not --due"));
        }
    };
    // Before the store is opened, so that a refused put creates no file.
    item.validate()?;
    let item = if replace { item.replace() } else { item };
    let queue = store.create(store.name())?;
    if queue.put_many(&[item])? == 0 {
        if rule.is_some() {
            // Not a failure, since a deploy script puts its series every time.
            return match queue.contains(&id)? {
                true => output.report("It is there already, with this rule", json!({"stored": 0})),
                false => Err(Status::No.because("the rule has no occurrence left")),
            };
        }
        return Err(Status::No.because(format!("'{id}' is there already; --replace replaces it")));
    }
    output.report("Stored 1 message", json!({"stored": 1}))
}

fn read_payload(path: &Path) -> Result<Vec<u8>> {
    let mut payload = Vec::new();
    if input(path)?.take(MAX_PAYLOAD as u64 + 1).read_to_end(&mut payload)? > MAX_PAYLOAD {
        let cause = format!("the payload is over the limit of {MAX_PAYLOAD} bytes");
        return Err(Status::BadInput.because(cause));
    }
    Ok(payload)
}

pub fn cancel(store: &Store, ids: &[String], output: &mut Output) -> Result {
    change_each(store, ids, "Cancelled", output, |queue, id| queue.cancel(id))
}

pub fn reschedule(store: &Store, id: &str, when: When, output: &mut Output) -> Result {
    change_each(store, &[id.into()], "Rescheduled", output, |queue, id| queue.reschedule(id, when))
}

pub fn requeue(store: &Store, ids: &[String], when: When, output: &mut Output) -> Result {
    change_each(store, ids, "Requeued", output, |queue, id| queue.requeue(id, when))
}

/// An id that cannot be changed does not hold up the others.
fn change_each(
    store: &Store,
    ids: &[String],
    verb: &str,
    output: &mut Output,
    change: impl Fn(&DelayQueue, &str) -> std::result::Result<bool, Error>,
) -> Result {
    let (queue, name) = (store.open(store.name())?, store.name());
    let mut refusals = Vec::new();
    for id in ids {
        if !change(&queue, id)? {
            refusals.push(match queue.get(id)?.map(|message| message.state) {
                None => format!("there is no message '{id}' in '{name}'"),
                Some(MessageState::Dead) => format!("'{id}' is a dead letter; requeue revives it"),
                Some(state) => format!("'{id}' is {}, and not a dead letter", state_name(state)),
            });
        }
    }
    report(store, &queue, verb, (ids.len() - refusals.len()) as u64, output)?;
    let Some(last) = refusals.pop() else { return Ok(()) };
    refusals.into_iter().for_each(note);
    Err(Status::No.because(last))
}

pub fn requeue_all(store: &Store, when: When, output: &mut Output) -> Result {
    let queue = store.open(store.name())?;
    report(store, &queue, "Requeued", queue.requeue_dead(when)?, output)
}

pub fn purge(store: &Store, is_confirmed: bool, output: &mut Output) -> Result {
    let queue = store.open(store.name())?;
    let dead = queue.stats()?.dead;
    if dead > 0 && !is_confirmed {
        confirm(&format!("Delete {} of '{}'?", counted(dead, "dead letter"), store.name()))?;
    }
    // With none, nobody was asked, so one that has died since must stay.
    let purged = if dead > 0 { queue.purge_dead()? } else { 0 };
    report(store, &queue, "Purged", purged, output)
}

fn report(
    store: &Store,
    queue: &DelayQueue,
    verb: &str,
    count: u64,
    output: &mut Output,
) -> Result {
    if count == 0 {
        store.suggest_other_queues(queue);
    }
    let sentence = format!("{verb} {}", counted(count, "message"));
    output.report(sentence, json!({verb.to_lowercase(): count}))
}
