//! `import`: checks a whole file, and only then stores its messages.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::{self, BufRead, BufReader, BufWriter, Read, Seek, Write};
use std::path::Path;

use encoding_rs_io::DecodeReaderBytesBuilder;
use serde_json::json;
use timewheel_queue::{DelayQueue, MAX_PAYLOAD, Time};

use crate::failure::{Failure, Result, Status};
use crate::record::{Entry, Line};
use crate::seen::Seen;
use crate::store::Store;
use crate::terminal::{Output, counted, input, message_progress, note, progress};
use crate::times;

/// JSON takes up to six bytes for one of a payload.
const LONGEST_LINE: usize = 6 * MAX_PAYLOAD + (1 << 20);
const BATCH_MESSAGES: usize = 8000;
const BATCH_BYTES: usize = 8 << 20;

pub fn run(store: &Store, path: &Path, output: &mut Output) -> Result {
    store.address()?;
    let now = times::now();
    // What is stored comes from a copy, since a pipe cannot be read twice and a file could change.
    let in_copy = |error: io::Error| Failure::from(error).within("the temporary copy in TMPDIR");
    let mut copy = BufWriter::new(tempfile::tempfile().map_err(in_copy)?);
    let keep = |line: &str| writeln!(copy, "{line}").map_err(in_copy);
    let Checked { intact, damaged } = check(store, input(path)?, now, keep)
        .map_err(|failure| failure.within("nothing was imported"))?;
    let mut copy = copy.into_inner().map_err(|error| in_copy(error.into_error()))?;
    copy.rewind()?;

    let new = store_all(store, copy, now, intact)
        .map_err(|failure| failure.within("the import stopped, and can be run again"))?;
    let present = intact - new;
    output.report(
        format_args!("Imported {}; {present} there already", counted(new, "new message")),
        json!({"new": new, "already_there": present, "damaged": damaged}),
    )?;
    match damaged {
        0 => Ok(()),
        _ => Err(Status::No.because(format!("left out {}", counted(damaged, "damaged message")))),
    }
}

fn queue_of<'a>(store: &'a Store, entry: &'a Entry) -> &'a str {
    store.chosen.as_deref().or(entry.queue.as_deref()).unwrap_or(store.name())
}

#[derive(Default)]
struct Checked {
    intact: u64,
    damaged: u64,
}

/// Passes each line that is to be stored to `keep`.
fn check(
    store: &Store,
    source: impl Read,
    now: Time,
    mut keep: impl FnMut(&str) -> Result,
) -> Result<Checked> {
    let bar = progress("Checking {spinner} {human_pos} lines", 0);
    let decoded = DecodeReaderBytesBuilder::new().utf8_passthru(true).strip_bom(true).build(source);
    let (mut lines, mut bytes) = (BufReader::new(decoded), Vec::new());
    let (seen, mut frame, mut checked) = (Seen::new()?, Frame::default(), Checked::default());
    for number in 1_u64.. {
        bytes.clear();
        if lines.by_ref().take(LONGEST_LINE as u64 + 1).read_until(b'\n', &mut bytes)? == 0 {
            break;
        }
        bar.inc(1);
        let bad = |cause: String| Status::BadInput.because(format_args!("line {number}: {cause}"));
        let text = text_of(&bytes).map_err(bad)?;
        if text.is_empty() {
            continue;
        }
        let line = Line::parse(text, now).map_err(bad)?;
        frame.pass(&line).map_err(bad)?;
        let Line::Message(entry) = line else { continue };
        let (queue, id) = (queue_of(store, &entry), &entry.id);
        if entry.is_damaged {
            // Storing it would give it a new checksum, and so pass it off as intact.
            bar.suspend(|| note(format_args!("line {number}: '{id}' in '{queue}' is damaged")));
            checked.damaged += 1;
        } else if seen.add(queue, id)? {
            keep(text)?;
            checked.intact += 1;
        } else {
            return Err(bad(format!(
                "an earlier line has the id '{id}' for the queue '{queue}' too"
            )));
        }
    }
    frame.finish().map_err(|cause| Status::BadInput.because(cause))?;
    Ok(checked)
}

fn text_of(line: &[u8]) -> std::result::Result<&str, String> {
    if line.len() > LONGEST_LINE {
        return Err(format!("it is longer than {LONGEST_LINE} bytes"));
    }
    let text = str::from_utf8(line).ok().filter(|text| !text.contains('\0'));
    let text = text.ok_or("it is not text in UTF-8, or in UTF-16 with a byte order mark")?;
    // Files that were joined have a byte order mark each.
    Ok(text.trim_start_matches('\u{feff}').trim())
}

/// Follows the first and last lines of exports. A file that was written by hand has neither.
#[derive(Default)]
struct Frame {
    has_lines: bool,
    /// The messages so far, while in an export.
    open: Option<u64>,
}

impl Frame {
    const TO_EDIT: &str = "To import part of an export, remove its first and its last line";

    fn pass(&mut self, line: &Line) -> std::result::Result<(), String> {
        self.has_lines = true;
        self.open = match (line, self.open) {
            (Line::Start, None) => Some(0),
            (Line::Start, Some(_)) => return Err("the export before this one is cut short".into()),
            (Line::Message(_), count) => count.map(|count| count + 1),
            (&Line::End { messages }, Some(count)) if count == messages => None,
            (&Line::End { messages }, Some(count)) => {
                let messages = counted(messages, "message");
                return Err(format!(
                    "the export had {messages}, but has {count}. {}",
                    Self::TO_EDIT
                ));
            }
            (Line::End { .. }, None) => {
                return Err(format!("an export ends, but its start is missing. {}", Self::TO_EDIT));
            }
        };
        Ok(())
    }

    fn finish(&self) -> std::result::Result<(), String> {
        match self.open {
            Some(count) => {
                Err(format!("the export is cut short after {}", counted(count, "message")))
            }
            // As an export that failed at once leaves it.
            None if !self.has_lines => Err("the input is empty".into()),
            None => Ok(()),
        }
    }
}

/// Returns how many were new.
fn store_all(store: &Store, copy: File, now: Time, total: u64) -> Result<u64> {
    let bar = message_progress("Importing", total);
    let mut lines = BufReader::new(copy).lines().peekable();
    let (mut open, mut new) = (None::<(String, DelayQueue)>, 0);
    while lines.peek().is_some() {
        let (mut batch, mut bytes) = (BTreeMap::<String, Vec<Entry>>::new(), 0);
        for line in lines.by_ref().take(BATCH_MESSAGES) {
            let Ok(Line::Message(entry)) = Line::parse(&line?, now) else {
                return Err(Status::Failed.because("the temporary copy has changed"));
            };
            bytes += entry.payload.len();
            batch.entry(queue_of(store, &entry).into()).or_default().push(*entry);
            if bytes >= BATCH_BYTES {
                break;
            }
        }
        for (name, entries) in batch {
            let queue = match open.take() {
                Some((last_name, queue)) if last_name == name => queue,
                _ => store.create(&name)?,
            };
            new += queue.put_many(&Vec::from_iter(entries.iter().map(Entry::item)))? as u64;
            bar.inc(entries.len() as u64);
            open = Some((name, queue));
        }
    }
    if total == 0 {
        // A move of an empty store still leaves one at the new address.
        store.create(store.name())?;
    }
    Ok(new)
}
