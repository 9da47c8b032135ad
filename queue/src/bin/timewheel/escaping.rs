//! Makes text safe to show: no control codes, and no passwords.

use serde::Serialize;

/// Whether a terminal would obey it, or it would hide or reorder the text around it.
pub fn is_unsafe(character: char) -> bool {
    character.is_control()
        || matches!(character,
            '\u{61c}' | '\u{200b}' | '\u{200e}' | '\u{200f}' | '\u{2028}'..='\u{202e}'
            | '\u{2060}'..='\u{206f}' | '\u{feff}')
}

/// One line, with `\n`, `\u{1b}` and, for a byte that is not UTF-8, `\xff`.
pub fn escaped(bytes: impl AsRef<[u8]>) -> String {
    let mut shown = String::new();
    for chunk in bytes.as_ref().utf8_chunks() {
        for character in chunk.valid().chars() {
            match is_unsafe(character) {
                true => shown.extend(character.escape_default()),
                false => shown.push(character),
            }
        }
        shown.extend(chunk.invalid().escape_ascii().map(char::from));
    }
    shown
}

/// For a table's cell, or a quotation in an error.
pub fn shortened(text: &str) -> String {
    match text.char_indices().nth(48) {
        Some((end, _)) => format!("{}...", &text[..end]),
        None => text.into(),
    }
}

/// JSON itself requires escapes only below U+0020. The others can stand only in strings.
pub fn json(value: &impl Serialize) -> String {
    let plain = serde_json::to_string(value).expect("every key is a string");
    let (mut safe, mut done) = (String::with_capacity(plain.len()), 0);
    for (index, character) in plain.char_indices().filter(|&(_, it)| is_unsafe(it)) {
        safe += &plain[done..index];
        safe += &format!("\\u{:04x}", u32::from(character));
        done = index + character.len_utf8();
    }
    safe + &plain[done..]
}

/// An address that is typed in the wrong place comes back in an error, as an id, a path or a stray word.
pub fn without_passwords(text: &str) -> String {
    let words = std::env::args_os().chain(std::env::var_os("TIMEWHEEL_ADDRESS"));
    words.fold(text.into(), |mut text, word| {
        let word = word.to_string_lossy();
        if let Some(login) = login_in(&word) {
            text = text.replace(&format!("{login}@"), "***@");
        }
        match word.split_once("password=") {
            Some((_, rest)) => text.replace(&format!("password={rest}"), "password=***"),
            None => text,
        }
    })
}

/// From the scheme, or else the first colon, to the last `@`.
fn login_in(word: &str) -> Option<&str> {
    let (_, login) = word.rsplit_once('@')?.0.split_once(':')?;
    Some(login.trim_start_matches('/')).filter(|login| !login.is_empty())
}
