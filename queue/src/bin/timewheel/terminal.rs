//! Results go to standard output. Notes, questions and progress go to standard error.

use std::fmt::Display;
use std::fs::File;
use std::io::{self, IsTerminal, Read, Write};
use std::path::Path;
use std::time::Duration;

use indicatif::{ProgressBar, ProgressFinish, ProgressStyle};
use serde::Serialize;
use tabwriter::TabWriter;

use crate::escaping::{escaped, json, without_passwords};
use crate::failure::{Failure, Result, Status};

pub struct Output {
    pub is_json: bool,
    stdout: io::Stdout,
}

impl Output {
    pub fn new(is_json: bool) -> Self {
        Self { is_json, stdout: io::stdout() }
    }

    pub fn is_terminal(&self) -> bool {
        self.stdout.is_terminal()
    }

    /// Unescaped.
    pub fn bytes(&mut self, bytes: &[u8]) -> Result {
        self.stdout.write_all(bytes)?;
        Ok(self.stdout.flush()?)
    }

    /// Unescaped, and ended by a newline.
    pub fn text(&mut self, text: &str) -> Result {
        Ok(writeln!(self.stdout, "{text}")?)
    }

    pub fn json(&mut self, value: &impl Serialize) -> Result {
        self.text(&json(value))
    }

    /// One result, in the form that was asked for.
    pub fn report(&mut self, sentence: impl Display, value: impl Serialize) -> Result {
        if self.is_json { self.json(&value) } else { self.text(&safe(sentence)) }
    }

    pub fn table<const N: usize>(&mut self, rows: impl IntoIterator<Item = [String; N]>) -> Result {
        let mut table = TabWriter::new(Vec::new());
        for row in rows {
            writeln!(table, "{}", row.map(escaped).join("\t"))?;
        }
        let table = table.into_inner().expect("writing to memory succeeds");
        String::from_utf8_lossy(&table).lines().try_for_each(|line| self.text(line.trim_end()))
    }
}

fn safe(text: impl Display) -> String {
    escaped(without_passwords(&text.to_string()))
}

/// With standard error closed, there is nowhere to say that it is.
pub fn note(text: impl Display) {
    let _ = writeln!(io::stderr(), "timewheel: {}", safe(text));
}

pub fn note_lines(text: &str) {
    for line in without_passwords(text).lines() {
        let _ = writeln!(io::stderr(), "{}", escaped(line));
    }
}

pub fn confirm(question: &str) -> Result {
    if !(io::stdin().is_terminal() && io::stderr().is_terminal()) {
        let cause = format!("there is no terminal on which to ask \"{question}\" Add --yes");
        return Err(Status::BadInput.because(cause));
    }
    write!(io::stderr(), "{} [y/N] ", safe(question))?;
    let mut answer = String::new();
    io::stdin().read_line(&mut answer)?;
    match answer.trim().to_lowercase().as_str() {
        "y" | "yes" => Ok(()),
        _ => Err(Status::No.because("nothing was deleted")),
    }
}

/// `template` is indicatif's. It shows only on a terminal, and is wiped when dropped.
pub fn progress(template: &str, total: u64) -> ProgressBar {
    let style = ProgressStyle::with_template(template).expect("the templates are valid");
    let bar = ProgressBar::new(total).with_style(style).with_finish(ProgressFinish::AndClear);
    bar.tick();
    bar.enable_steady_tick(Duration::from_millis(200));
    bar
}

pub fn message_progress(verb: &str, total: u64) -> ProgressBar {
    progress(
        &format!("{verb} {{wide_bar}} {{human_pos}}/{{human_len}} messages, {{eta}} left"),
        total,
    )
}

/// As in "1 message" and "2 messages".
pub fn counted(count: u64, noun: &str) -> String {
    format!("{count} {noun}{}", if count == 1 { "" } else { "s" })
}

/// A file, or standard input for `-`.
pub fn input(path: &Path) -> Result<Box<dyn Read>> {
    if path == Path::new("-") {
        return Ok(Box::new(io::stdin().lock()));
    }
    if path.is_dir() {
        return Err(Failure::of_path(path, io::ErrorKind::IsADirectory.into()));
    }
    Ok(Box::new(File::open(path).map_err(|error| Failure::of_path(path, error))?))
}
