//! The options of an import. The command line, the API and a target's presets all give this one type.

use std::collections::BTreeMap;
use std::num::NonZeroU32;
use std::str::FromStr;

use chrono::NaiveDate;
use chrono_tz::Tz;
use rowlift_rows::convert::{Conventions, DateOrder, DecimalMark, Reading};
use serde::{Deserialize, Deserializer, Serialize};
use serde_json::Value;
use serde_with::{DeserializeFromStr, DisplayFromStr, OneOrMany, PickFirst, SerializeDisplay, serde_as};
use strum::{Display, EnumString, VariantNames};
use utoipa::ToSchema;

use crate::db::Repertoire;

/// What is not given is `None` or empty.
#[serde_as]
#[derive(Clone, Debug, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default, deny_unknown_fields)]
pub struct Options {
    #[serde_as(as = "OneOrMany<_>")]
    pub key: Vec<String>,
    /// From a header, or `#3` for the third column, to a field, or to `""` to ignore it.
    pub map: BTreeMap<String, String>,
    /// `map` is the whole mapping: other columns are ignored, whatever their names.
    pub map_only: Option<bool>,
    #[serde(deserialize_with = "scalars_as_text")]
    pub set: BTreeMap<String, String>,
    pub mode: Option<Mode>,
    pub blank: Option<Blank>,
    pub duplicates: Option<Duplicates>,
    pub check: Option<bool>,
    pub all_or_nothing: Option<bool>,
    #[schema(value_type = Option<String>, example = "50%")]
    pub halt_above: Option<Percent>,
    pub create: Option<bool>,
    /// Rows a second.
    #[schema(value_type = Option<u32>, minimum = 1)]
    pub max_rate: Option<NonZeroU32>,
    #[schema(value_type = Option<String>, example = ";")]
    pub delimiter: Option<Delimiter>,
    pub encoding: Option<String>,
    #[serde_as(as = "Option<PickFirst<(_, DisplayFromStr)>>")]
    pub header_row: Option<u64>,
    pub sheet: Option<String>,
    pub date_order: Option<DateOrder>,
    pub decimal: Option<DecimalMark>,
    #[serde_as(as = "OneOrMany<_>")]
    pub null: Vec<String>,
    #[schema(value_type = Option<String>, example = "Europe/Berlin")]
    pub timezone: Option<Tz>,
    /// By field: cells to read as something else.
    pub replace: BTreeMap<String, BTreeMap<String, String>>,
    /// By field: the decimal mark or date order of that one column.
    pub readings: BTreeMap<String, Reading>,
}

macro_rules! choice {
    ($(#[$doc:meta])* $name:ident { $default:ident, $($other:ident),+ }) => {
        $(#[$doc])*
        #[derive(Clone, Copy, Debug, Default, PartialEq, Serialize, Deserialize, Display, EnumString, VariantNames)]
        #[derive(ToSchema)]
        #[serde(rename_all = "lowercase")]
        #[strum(serialize_all = "lowercase")]
        pub enum $name { #[default] $default, $($other),+ }
    };
}

choice!(Mode { Upsert, Insert, Update, Append });
choice!(
    /// What a blank cell does to a stored value.
    Blank { Keep, Clear }
);
choice!(
    /// What happens to rows that share a key and differ.
    Duplicates { Reject, Last }
);

impl Options {
    /// These options, and `fallback`'s where they give none. Maps are joined entry by entry.
    pub fn or(&self, fallback: &Options) -> anyhow::Result<Options> {
        let mut joined = serde_json::to_value(fallback)?;
        for (name, value) in self.given()? {
            match (&mut joined[&name], value) {
                (Value::Object(entries), Value::Object(more)) => entries.extend(more),
                (slot, value) => *slot = value,
            }
        }
        Ok(serde_json::from_value(joined)?)
    }

    /// The options that are given, by name.
    pub fn given(&self) -> anyhow::Result<serde_json::Map<String, Value>> {
        let mut members: serde_json::Map<_, _> = serde_json::from_value(serde_json::to_value(self)?)?;
        let nothing = [Value::Null, Value::Array(Vec::new()), Value::Object(Default::default())];
        members.retain(|_, value| !nothing.contains(value));
        Ok(members)
    }

    /// Refuses what cannot be kept with an import.
    pub fn verify(&self, repertoire: &Repertoire) -> anyhow::Result<()> {
        let stored = serde_json::to_string(self)?;
        if stored.replace("\\\\", "").contains("\\u0000") {
            crate::refuse!("an option holds a NUL character, which PostgreSQL cannot store");
        } else if let Some(character) = repertoire.lacking(&stored) {
            crate::refuse!(
                "an option holds {character}, which the database's encoding lacks; a column can go by its number, as #3"
            );
        }
        Ok(())
    }

    pub fn conventions(&self, today: NaiveDate) -> Conventions {
        Conventions {
            decimal: self.decimal,
            date_order: self.date_order,
            timezone: self.timezone.unwrap_or(Tz::UTC),
            nulls: self.null.clone(),
            today,
        }
    }

    pub fn is_check(&self) -> bool {
        self.check == Some(true)
    }

    pub fn is_atomic(&self) -> bool {
        self.all_or_nothing == Some(true)
    }
}

/// An entry of `map`. A header may hold a `=`.
pub fn header_and_column(text: &str) -> Result<(String, String), &'static str> {
    let (header, column) = text.rsplit_once('=').ok_or("expected HEADER=COLUMN, as in 'Item no=sku'")?;
    Ok((header.into(), column.trim().into()))
}

/// An entry of `set`. A value may hold a `=`.
pub fn column_and_value(text: &str) -> Result<(String, String), &'static str> {
    let pair = text.split_once('=').filter(|(column, _)| !column.trim().is_empty());
    let (column, value) = pair.ok_or("expected COLUMN=VALUE, as in shop_id=7")?;
    Ok((column.trim().into(), value.into()))
}

/// The pairs as a map, or else the name that has two values.
pub fn each_once(pairs: impl IntoIterator<Item = (String, String)>) -> Result<BTreeMap<String, String>, String> {
    let mut entries = BTreeMap::new();
    for (name, value) in pairs {
        if entries.insert(name.clone(), value.clone()).is_some_and(|earlier| earlier != value) {
            return Err(name);
        }
    }
    Ok(entries)
}

/// A null gives no value, as for any option.
fn scalars_as_text<'de, D: Deserializer<'de>>(from: D) -> Result<BTreeMap<String, String>, D::Error> {
    let text = |value: Value| value.as_str().map_or_else(|| value.to_string(), str::to_owned);
    let entries = BTreeMap::<String, Option<Value>>::deserialize(from)?;
    Ok(entries.into_iter().filter_map(|(name, value)| Some((name, text(value?)))).collect())
}

/// `50%`.
#[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Percent(pub f64);

impl FromStr for Percent {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let number = text.trim().trim_end_matches('%').parse().ok().filter(|number| (0.0..=100.0).contains(number));
        number.map(Percent).ok_or_else(|| "expected a percentage from 0% to 100%".into())
    }
}

impl std::fmt::Display for Percent {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}%", self.0)
    }
}

/// One character, or `tab`.
#[derive(Clone, Copy, Debug, PartialEq, SerializeDisplay, DeserializeFromStr)]
pub struct Delimiter(pub char);

impl FromStr for Delimiter {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let character = if matches!(text, "tab" | "\\t") { Ok('\t') } else { text.parse() };
        character.map(Delimiter).map_err(|_| "expected one character, or tab".into())
    }
}

impl std::fmt::Display for Delimiter {
    fn fmt(&self, out: &mut std::fmt::Formatter) -> std::fmt::Result {
        write!(out, "{}", self.0)
    }
}
