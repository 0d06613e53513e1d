//! Menus, and the values that are chosen once for a whole import.

use std::collections::BTreeMap;

use rowlift_shared::App;
use rowlift_shared::choices::{self, Choices};
use rowlift_shared::destination::Destination;

use super::{Pairs, prefixed, words};
use crate::problem::Result;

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
    let is_asked =
        |slot: &rowlift_shared::destination::Slot| slot.settings.ask && !target.presets.set.contains_key(&slot.name);
    let mut choices = choices::of_fields(app, destination, set, is_asked).await?;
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
