//! Menus: of an import's options, and of the values that are chosen once for all its rows.

use std::collections::BTreeMap;

use rowlift_rows::kind::Kind;
use rowlift_rows::source::NO_HEADER;
use rowlift_shared::App;
use rowlift_shared::choices::{self, Choices};
use rowlift_shared::destination::{Destination, Slot};
use rowlift_shared::imports::preview::Preview;
use rowlift_shared::options::Options;
use serde_json::{Map, Value};

use super::{Pairs, prefixed, words};
use crate::problem::Result;

pub const SEPARATORS: [(&str, &str); 4] = [(",", "Comma"), (";", "Semicolon"), ("\t", "Tab"), ("|", "Vertical bar")];
const ENCODINGS: [(&str, &str); 13] = [
    ("utf-8", "Unicode (UTF-8)"),
    ("utf-16le", "Unicode (UTF-16)"),
    ("windows-1252", "Western European"),
    ("macintosh", "Western European (Mac)"),
    ("windows-1250", "Central European"),
    ("windows-1257", "Baltic"),
    ("windows-1251", "Cyrillic"),
    ("windows-1253", "Greek"),
    ("windows-1254", "Turkish"),
    ("windows-1255", "Hebrew"),
    ("windows-1256", "Arabic"),
    ("shift_jis", "Japanese"),
    ("gb18030", "Chinese (simplified)"),
];

pub struct Menu {
    pub name: String,
    pub label: String,
    /// Value and text.
    pub entries: Vec<(String, String)>,
    pub chosen: String,
    pub required: bool,
    /// It is shown, but cannot be changed.
    pub locked: bool,
}

impl Menu {
    pub fn new<V: ToString, T: ToString>(name: &str, label: &str, entries: impl IntoIterator<Item = (V, T)>) -> Menu {
        Menu {
            name: name.into(),
            label: label.into(),
            entries: entries.into_iter().map(|(value, text)| (value.to_string(), text.to_string())).collect(),
            chosen: String::new(),
            required: false,
            locked: false,
        }
    }

    pub fn choosing(self, chosen: Option<impl ToString>) -> Menu {
        Menu { chosen: chosen.map(|chosen| chosen.to_string()).unwrap_or_default(), ..self }
    }

    /// Adds the chosen value if it is not among the usual ones, as when the API gave it.
    pub fn keeping_chosen(mut self) -> Menu {
        if !self.chosen.is_empty() && !self.entries.iter().any(|(value, _)| *value == self.chosen) {
            self.entries.push((self.chosen.clone(), self.chosen.clone()));
        }
        self
    }
}

/// The values that a form's `ask` menus give.
pub fn answers(form: &Pairs) -> BTreeMap<String, String> {
    prefixed(form, "set.").map(|(field, value)| (field.into(), value.into())).collect()
}

/// One for each `ask` field. One without entries is typed in.
pub async fn asks(app: &App, destination: &Destination, set: &BTreeMap<String, String>) -> Result<Vec<Menu>> {
    let target = &destination.target;
    let mut choices = choices::of_fields(app, destination, set, Slot::is_asked).await?;
    let menus = destination.slots.iter().filter_map(|slot| {
        let (prompt, values) = match choices.remove(&slot.name)? {
            Choices::These(values) if values.is_empty() => (Some("There is none to choose".into()), values),
            Choices::These(values) => (Some("Choose…".to_owned()), values),
            Choices::After(first) => (Some(format!("Choose {} first", words::field(target, &first))), Vec::new()),
            Choices::Free => (None, Vec::new()),
        };
        let entries = prompt.map(|prompt| (String::new(), prompt)).into_iter();
        let entries = entries.chain(values.into_iter().map(|value| (value.clone(), value)));
        let menu = Menu::new(&format!("set.{}", slot.name), &words::field(target, &slot.name), entries);
        Some(Menu { required: slot.is_required(), ..menu.choosing(set.get(&slot.name)) })
    });
    Ok(menus.collect())
}

/// Gives each menu the value of the option that it is named for.
pub fn settle(menus: Vec<Menu>, options: &Options, presets: &Map<String, Value>) -> Result<Vec<Menu>> {
    let given = options.given()?;
    let settled = |menu: Menu| {
        let chosen = given.get(&menu.name).map(|value| value.as_str().map_or_else(|| value.to_string(), str::to_owned));
        Menu { locked: presets.contains_key(&menu.name), ..menu.choosing(chosen).keeping_chosen() }
    };
    Ok(menus.into_iter().map(settled).collect())
}

/// For the options that change what the columns are.
pub fn reading(preview: Option<&Preview>) -> Vec<Menu> {
    const HEADER_ROWS: u32 = 100;
    let menu = |name, label, entries: Vec<(String, String)>| {
        Menu::new(name, label, [(String::new(), "Automatic".into())].into_iter().chain(entries))
    };
    let owned = |entries: &[(&str, &str)]| entries.iter().map(|&(value, text)| (value.into(), text.into())).collect();
    let format = preview.map(|preview| preview.read_as.format.as_str());
    let sheets: Vec<_> = preview.iter().flat_map(|it| &it.sheets).map(|sheet| (sheet.clone(), sheet.clone())).collect();
    let (is_workbook, is_json) = (!sheets.is_empty(), matches!(format, Some("json" | "jsonl")));
    let rows = (1..=HEADER_ROWS).map(|row| (row.to_string(), format!("Row {row}")));
    let rows = [(NO_HEADER.to_string(), "No row".into())].into_iter().chain(rows).collect();
    let menus = [
        (is_workbook, menu("sheet", "Sheet", sheets)),
        (!is_json, menu("header_row", "Column names are in", rows)),
        (!is_workbook && !is_json, menu("delimiter", "Separator", owned(&SEPARATORS))),
        (!is_workbook, menu("encoding", "Character set", owned(&ENCODINGS))),
    ];
    menus.into_iter().filter(|(applies, _)| *applies).map(|(_, menu)| menu).collect()
}

/// For the options that say what becomes of the rows.
pub fn handling(preview: &Preview) -> Vec<Menu> {
    let modes = [
        ("upsert", "Add and update rows"),
        ("insert", "Only add new rows"),
        ("update", "Only update existing rows"),
        ("append", "Add every row, without matching"),
    ];
    let mut menus = vec![
        Menu::new("mode", "What to do", modes),
        Menu::new("blank", "An empty cell", [("keep", "Keeps the stored value"), ("clear", "Clears the stored value")]),
        Menu::new(
            "duplicates",
            "Two versions of a row",
            [("reject", "Take the first, reject the other"), ("last", "Take the last")],
        ),
        Menu::new(
            "all_or_nothing",
            "If some rows have problems",
            [("false", "Import the others"), ("true", "Import nothing")],
        ),
    ];
    if preview
        .destination
        .slots
        .iter()
        .any(|slot| slot.open && matches!(slot.kind(), Kind::Timestamp { zoned: true, .. }))
    {
        let places = chrono_tz::TZ_VARIANTS
            .iter()
            .map(|zone| zone.name())
            .filter(|name| name.contains('/') && !name.starts_with("Etc/"));
        menus.push(Menu::new(
            "timezone",
            "Times without a zone are in",
            ["UTC"].into_iter().chain(places).map(|name| (name, name.replace('_', " "))),
        ));
    }
    menus
}
