//! Names, numbers and messages as someone in an office would put them.

use std::borrow::Borrow;
use std::sync::LazyLock;

use chrono::{DateTime, Utc};
use regex::Regex;
use rowlift_shared::imports::status::Status;
use rowlift_shared::imports::summary::Summary;
use rowlift_shared::target::Target;
pub use rowlift_shared::wording::{counted, number};

use crate::messages;

const ACRONYMS: [&str; 11] = ["ean", "gl", "iban", "id", "ip", "isbn", "sku", "url", "uuid", "vat", "zip"];

static IMPORT_ID: LazyLock<Regex> =
    LazyLock::new(|| Regex::new(r"import [0-9a-f]{8}(?:-[0-9a-f]{4}){3}-[0-9a-f]{12}").expect("the pattern is valid"));

/// One of the engine's messages as sentences, without what only the command line has.
pub fn plain(message: &str) -> String {
    let message = messages::for_dashboard(message);
    let message =
        IMPORT_ID.replace_all(&message, if message.contains("there is no") { "such import" } else { "this import" });
    message.lines().map(|line| capitalised(line.trim_end_matches('.')) + ".").collect::<Vec<_>>().join(" ")
}

/// What an import waits for. The other import may be someone else's.
pub fn obstacle(waiting_for: &str) -> String {
    IMPORT_ID.replace_all(waiting_for.trim_end_matches(" (imports_per_user)"), "another import").into_owned()
}

/// `not in categories.name` becomes `not one of the existing categories`.
pub fn rule(message: &str) -> String {
    static LOOKUP: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r"^(not|must be) in (?:\w+\.)?(\w+)\.\w+(, or not allowed here)?$").expect("the pattern is valid")
    });
    match LOOKUP.captures(message) {
        Some(found) => {
            let which = if found.get(3).is_some() { "available" } else { "existing" };
            format!("{} one of the {which} {}", &found[1], title(&found[2]).to_lowercase())
        }
        None => message.into(),
    }
}

pub fn capitalised(text: &str) -> String {
    let mut characters = text.chars();
    characters.next().into_iter().flat_map(char::to_uppercase).chain(characters).collect()
}

/// `released_on` and `releasedOn` become `Released on`.
pub fn title(name: &str) -> String {
    static HUMP: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"(\p{Ll})(\p{Lu})").expect("the pattern is valid"));
    let spaced = HUMP.replace_all(name, "$1 $2").to_lowercase();
    let word = |word: &str| if ACRONYMS.contains(&word) { word.to_uppercase() } else { word.to_owned() };
    let words: Vec<_> = spaced.split(['_', '.', ' ']).filter(|word| !word.is_empty()).map(word).collect();
    if words.is_empty() { name.into() } else { capitalised(&words.join(" ")) }
}

/// A field is named for what the file holds: `Category` and not `category_id`, `Password` and not `password_hash`.
pub fn field(target: &Target, name: &str) -> String {
    let of_lines = || target.lines.as_ref()?.fields.get(name.trim_start_matches("lines."));
    let endings: &[&str] = match target.fields.get(name).or_else(of_lines) {
        Some(settings) if settings.lookup.is_some() => &[" ID"],
        Some(settings) if settings.hash.is_some() => &[" hash", " digest"],
        _ => &[],
    };
    let title = title(name);
    endings.iter().find_map(|ending| title.strip_suffix(ending)).unwrap_or(&title).to_owned()
}

pub fn rows(count: impl Borrow<u64>) -> String {
    counted(count, "row")
}

/// In its largest unit.
pub fn duration(seconds: f64) -> String {
    match seconds {
        ..59.5 => counted((seconds.round() as u64).max(1), "second"),
        ..5400.0 => counted((seconds / 60.0).round() as u64, "minute"),
        _ => counted((seconds / 3600.0).round() as u64, "hour"),
    }
}

pub fn ago(time: &DateTime<Utc>) -> String {
    match (Utc::now() - time).as_seconds_f64() {
        ..60.0 => "just now".into(),
        seconds @ ..86_400.0 => format!("{} ago", duration(seconds)),
        _ => time.format("%-d %b %Y").to_string(),
    }
}

/// The status in a word or two, and the class that colours it.
pub fn badge(summary: &Summary) -> (&'static str, &'static str) {
    let tone = match summary.status {
        _ if summary.is_partly_undone() => return ("Partly undone", "warn"),
        Status::Completed => "good",
        Status::Failed if summary.question.is_some() => return ("Has a question", "warn"),
        Status::Failed => "bad",
        Status::Uploaded | Status::Mapped | Status::Checked => "warn",
        Status::Cancelled | Status::Undone => "calm",
        Status::Checking | Status::Queued | Status::Processing | Status::Undoing => "busy",
    };
    (status(summary.status), tone)
}

pub fn status(status: Status) -> &'static str {
    match status {
        Status::Uploaded => "To match",
        Status::Mapped => "To check",
        Status::Checking => "Checking",
        Status::Checked => "To review",
        Status::Queued => "Waiting",
        Status::Processing => "Importing",
        Status::Completed => "Completed",
        Status::Failed => "Failed",
        Status::Cancelled => "Cancelled",
        Status::Undoing => "Undoing",
        Status::Undone => "Undone",
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn messages_lose_their_options_and_keep_their_causes() {
        let cases = [
            ("the file is empty", "The file is empty."),
            ("the file is a PDF, not a table; save it as CSV", "The file is a PDF, not a table; save it as CSV."),
            (
                "the file has no column for a, which is required; did you mean --map 'A=a'?",
                "The file has no column for a, which is required.",
            ),
            (
                "halted: 9 rows, so this is the wrong file. To go on, resume the import or raise --halt-above",
                "Halted: 9 rows, so this is the wrong file.",
            ),
            ("team: \"a; --b\" is not in teams.name (--set)", "Team: \"a; --b\" is not in teams.name."),
        ];
        for (message, expected) in cases {
            assert_eq!(plain(message), expected);
        }
    }

    #[test]
    fn a_lookup_is_named_for_its_table() {
        assert_eq!(rule("not in teams.name, or not allowed here"), "not one of the available teams");
    }

    #[test]
    fn names_become_titles() {
        assert_eq!(["released_on", "externalId", "sku", "_"].map(title), ["Released on", "External ID", "SKU", "_"]);
    }
}
