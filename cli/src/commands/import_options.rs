//! The options of `rowlift import` that say how to read the file and what to write.

use std::collections::BTreeMap;
use std::num::NonZeroU32;

use clap::Args;
use clap::builder::{PossibleValuesParser, TypedValueParser};
use clap::error::ErrorKind;
use rowlift_rows::convert::{DateOrder, DecimalMark};
use rowlift_shared::options::{
    self, Blank, Delimiter, Duplicates, Mode, Options, Percent, column_and_value, header_and_column,
};
use serde::de::DeserializeOwned;
use strum::VariantNames;

const COLUMNS: &str = "Columns";
const WRITING: &str = "Writing (=false switches off what a target presets)";
const READING: &str = "Reading (worked out from the file unless given)";

#[derive(Args, Default)]
pub struct Flags {
    /// The columns that identify a row [default: the one unique index that the file covers]
    #[arg(long, value_name = "A,B", value_delimiter = ',', help_heading = COLUMNS)]
    key: Vec<String>,
    /// Fill a column from a header; '#3=column' goes by position, and 'HEADER=' ignores one. Repeatable
    #[arg(long, value_name = "HEADER=COLUMN", value_parser = header_and_column, allow_hyphen_values = true)]
    #[arg(help_heading = COLUMNS)]
    map: Vec<(String, String)>,
    /// Give a column the same value in every row. Repeatable
    #[arg(long, value_name = "COLUMN=VALUE", value_parser = column_and_value, help_heading = COLUMNS)]
    set: Vec<(String, String)>,

    /// Write nothing, and report what the import would do
    #[arg(long, hide_possible_values = true, help_heading = WRITING)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    check: Option<bool>,
    /// upsert creates or updates; insert skips known keys; update rejects unknown keys; append needs no key and
    /// creates every row [default: upsert]
    #[arg(long, value_parser = one_of::<Mode>(Mode::VARIANTS), help_heading = WRITING)]
    mode: Option<Mode>,
    /// Whether a blank cell keeps the stored value or clears it [default: keep]
    #[arg(long, value_parser = one_of::<Blank>(Blank::VARIANTS), help_heading = WRITING)]
    blank: Option<Blank>,
    /// Of rows that share a key and differ, reject the later ones or let the last win [default: reject]
    #[arg(long, value_parser = one_of::<Duplicates>(Duplicates::VARIANTS), help_heading = WRITING)]
    duplicates: Option<Duplicates>,
    /// Write in one transaction, and nothing at all if a row is rejected
    #[arg(long, hide_possible_values = true, help_heading = WRITING)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    all_or_nothing: Option<bool>,
    /// Fail once more than this share of the rows, and at least 100, are rejected [default: 50%]
    #[arg(long, value_name = "PERCENT", help_heading = WRITING)]
    halt_above: Option<Percent>,
    /// Make the table from the file, with --key as its primary key
    #[arg(long, hide_possible_values = true, help_heading = WRITING)]
    #[arg(num_args = 0..=1, require_equals = true, default_missing_value = "true", value_name = "BOOL")]
    create: Option<bool>,
    /// Write no faster than this, over all workers
    #[arg(long, value_name = "ROWS_PER_SECOND", help_heading = WRITING)]
    max_rate: Option<NonZeroU32>,

    /// The separator: one character, or tab
    #[arg(long, value_name = "CHARACTER", help_heading = READING)]
    delimiter: Option<Delimiter>,
    /// The text encoding, such as utf-8 or windows-1252
    #[arg(long, value_name = "NAME", help_heading = READING)]
    encoding: Option<String>,
    /// The row that holds the headers, counted from 1; 0 if there is none
    #[arg(long, value_name = "N", help_heading = READING)]
    header_row: Option<u64>,
    /// The sheet of a workbook [default: the first visible one with data]
    #[arg(long, value_name = "NAME", help_heading = READING)]
    sheet: Option<String>,
    /// The order of day, month and year in dates
    #[arg(long, value_name = "ORDER", value_parser = one_of::<DateOrder>(&["dmy", "mdy", "ymd"]))]
    #[arg(help_heading = READING)]
    date_order: Option<DateOrder>,
    /// The decimal mark
    #[arg(long, value_name = "MARK", value_parser = one_of::<DecimalMark>(&["point", "comma"]), help_heading = READING)]
    decimal: Option<DecimalMark>,
    /// Read this text as a blank cell. Repeatable
    #[arg(long, value_name = "TEXT", allow_hyphen_values = true, help_heading = READING)]
    null: Vec<String>,
    /// The zone of times that name none, such as Europe/Berlin [default: UTC]
    #[arg(long, value_name = "ZONE", value_parser = time_zone, help_heading = READING)]
    timezone: Option<chrono_tz::Tz>,
}

impl TryFrom<Flags> for Options {
    type Error = clap::Error;

    fn try_from(flags: Flags) -> Result<Options, clap::Error> {
        Ok(Options {
            key: flags.key.iter().map(|column| column.trim().to_owned()).collect(),
            map: entries("--map", flags.map)?,
            set: entries("--set", flags.set)?,
            mode: flags.mode,
            blank: flags.blank,
            duplicates: flags.duplicates,
            check: flags.check,
            all_or_nothing: flags.all_or_nothing,
            halt_above: flags.halt_above,
            create: flags.create,
            max_rate: flags.max_rate,
            delimiter: flags.delimiter,
            encoding: flags.encoding,
            header_row: flags.header_row,
            sheet: flags.sheet,
            date_order: flags.date_order,
            decimal: flags.decimal,
            null: flags.null,
            timezone: flags.timezone,
            ..Options::default()
        })
    }
}

fn entries(option: &str, pairs: Vec<(String, String)>) -> Result<BTreeMap<String, String>, clap::Error> {
    let twice = |name| clap::Error::raw(ErrorKind::ArgumentConflict, format!("{option} names {name:?} twice\n"));
    options::each_once(pairs).map_err(twice)
}

/// The words are spelt as in `rowlift.toml`.
pub fn one_of<T>(words: &'static [&'static str]) -> impl TypedValueParser<Value = T>
where
    T: DeserializeOwned + Clone + Send + Sync + 'static,
{
    PossibleValuesParser::new(words).try_map(|word| serde_json::from_value::<T>(word.into()))
}

fn time_zone(name: &str) -> Result<chrono_tz::Tz, &'static str> {
    let known = chrono_tz::TZ_VARIANTS.into_iter().find(|zone| zone.name().eq_ignore_ascii_case(name));
    known.ok_or("expected the name of a zone, such as Europe/Berlin or America/New_York")
}
