//! A column, and the kind of cell that its type takes.

use std::collections::HashSet;
use std::sync::LazyLock;

use anyhow::Result;
use chrono_tz::Tz;
use regex::Regex;
use rowlift_rows::kind::Kind;
use rowlift_rows::names::fold;
use serde::{Deserialize, Serialize};

use super::Expression;
use crate::db::Tx;
use crate::sql::{ident, literal};
use crate::wording;

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
pub struct Column {
    pub name: String,
    /// As the table names it.
    #[serde(default)]
    pub declared_type: String,
    /// With its length or scale. For a domain, the type beneath it.
    pub sql_type: String,
    /// Without length or scale.
    pub bare_type: String,
    /// The declared type, where that is or holds a domain with checks.
    pub domain: Option<String>,
    domain_checks: String,
    base: BaseType,
    element: Option<BaseType>,
    pub collation: Option<String>,
    /// Its length is in bytes, as in a database without an encoding.
    #[serde(default)]
    pub counts_bytes: bool,
    pub not_null: bool,
    pub readable: bool,
    #[serde(default)]
    pub updatable: bool,
    /// An index that is not unique needs it.
    #[serde(default)]
    pub in_plain_index: bool,
    pub always_identity: bool,
    pub sequence: Option<String>,
    /// The highest value of `sequence`, if the column takes its values as they are.
    #[serde(default)]
    pub serial_max: Option<i64>,
    /// SQL that gives what its default would, where that is a plain id and the role may write it.
    #[serde(default)]
    pub next_value: Option<String>,
    pub computed: Option<Expression>,
    pub default: Option<ColumnDefault>,
    /// The value that it got in the rows that were there when it was added.
    pub in_older_rows: Option<String>,
}

#[derive(Clone, Debug, PartialEq, Serialize, Deserialize)]
#[serde(rename_all = "lowercase")]
pub enum ColumnDefault {
    /// The same cell for every row.
    Constant(String),
    /// A sequence, the time or anything else that only the database can supply.
    Varying,
}

#[derive(Clone, Debug, Default, Serialize, Deserialize)]
struct BaseType {
    /// Empty for a type that a user defined.
    name: String,
    modifier: i32,
    labels: Option<Vec<String>>,
}

impl BaseType {
    fn kind(&self) -> Kind {
        // A length or scale is stored with four added; a precision of time is stored as it is.
        let size = u32::try_from(self.modifier - 4).ok();
        let precision = u8::try_from(self.modifier).unwrap_or(6);
        match self.name.as_str() {
            "text" | "varchar" | "citext" => Kind::Text { max_chars: size, padded: false },
            "bpchar" => Kind::Text { max_chars: size, padded: size.is_some() },
            "int2" => Kind::Integer { min: i16::MIN.into(), max: i16::MAX.into() },
            "int4" => Kind::Integer { min: i32::MIN.into(), max: i32::MAX.into() },
            "int8" => Kind::Integer { min: i64::MIN, max: i64::MAX },
            "numeric" => Kind::Decimal {
                precision: size.map(|size| size >> 16),
                // Eleven bits, signed.
                scale: size.map(|size| ((size as i32 & 0x7ff) ^ 0x400) - 0x400),
            },
            "money" => Kind::Decimal { precision: None, scale: None },
            "float4" | "float8" => Kind::Float { single: self.name == "float4" },
            "bool" => Kind::Boolean,
            "date" => Kind::Date,
            "time" => Kind::Time { precision },
            "timestamp" | "timestamptz" => Kind::Timestamp { precision, zoned: self.name == "timestamptz" },
            "uuid" => Kind::Uuid,
            "json" | "jsonb" => Kind::Json,
            _ => self.labels.clone().map_or(Kind::Other, |labels| Kind::Enum { labels }),
        }
    }
}

impl Column {
    /// The system columns that find a row for as long as nobody changes it.
    pub fn address() -> [Column; 3] {
        [Column::system("ctid", "tid"), Column::system("xmin", "xid"), Column::system("tableoid", "oid")]
    }

    /// Its name says that it moves with every change to its row.
    pub fn is_updated_at(&self) -> bool {
        matches!(self.kind(), Kind::Timestamp { .. } | Kind::Date) && fold(&self.name) == "updatedat"
    }

    fn system(name: &str, sql_type: &str) -> Column {
        Column {
            name: name.into(),
            sql_type: sql_type.into(),
            bare_type: sql_type.into(),
            base: BaseType { name: sql_type.into(), modifier: -1, labels: None },
            readable: true,
            default: Some(ColumnDefault::Varying),
            ..Column::default()
        }
    }

    pub fn kind(&self) -> Kind {
        match &self.element {
            Some(element) => Kind::Array(Box::new(element.kind())),
            None => self.base.kind(),
        }
    }

    /// The built-in type that it, or each element of it, has.
    pub fn type_name(&self) -> &str {
        &self.element.as_ref().unwrap_or(&self.base).name
    }

    /// Its built-in type, unless it is an array.
    pub fn scalar_type(&self) -> Option<&str> {
        self.element.is_none().then_some(&self.base.name)
    }

    /// `rows` gives this column's cells exactly as PostgreSQL prints them.
    pub fn is_native(&self) -> bool {
        !matches!(self.kind(), Kind::Json | Kind::Array(_) | Kind::Other) && self.base.name != "money"
    }

    pub fn sql(&self) -> String {
        ident(&self.name)
    }

    /// SQL for a `value` of this column as `COPY` would print it, which for some types a cast does not give.
    pub fn as_text(&self, value: &str) -> String {
        let cast_prints = matches!(self.base.name.as_str(), "jsonb" | "json" | "tid" | "xid" | "oid")
            || self.is_native() && !matches!(self.base.name.as_str(), "bool" | "bpchar");
        if cast_prints {
            format!("({value})::text")
        } else {
            format!("CASE WHEN num_nulls({value}) = 0 THEN concat({value}) END")
        }
    }

    /// SQL for `text` as a value of this column.
    pub fn typed(&self, text: &str) -> String {
        let collation = self.collation.as_ref().map(|name| format!(" COLLATE {name}")).unwrap_or_default();
        format!("({text})::{}{collation}", self.sql_type)
    }

    /// Only PostgreSQL can tell whether this column takes a cell, or how it prints it.
    pub fn needs_postgres(&self) -> bool {
        self.domain.is_some() || self.counts_bytes || !self.is_native() && self.base.name != "json"
    }

    /// Each value as this column would hold it, or why it would not. `zone` is that of times which name none.
    pub async fn read_cells(&self, tx: &mut Tx, values: &[&str], zone: Tz) -> Result<Vec<Result<String, String>>> {
        if zone == Tz::UTC || !self.type_name_is_unknown_to_rows() {
            return self.ask_postgres(tx, values).await;
        }
        // A range or a composite may hold times. They are read in their zone, and again to be printed in UTC.
        tx.script(&format!("SET LOCAL TimeZone = {}", literal(zone.name()))).await?;
        let local = self.ask_postgres(tx, values).await?;
        tx.script("SET LOCAL TimeZone = 'UTC'").await?;
        let read: Vec<&str> = local.iter().flatten().map(String::as_str).collect();
        let mut in_utc = self.ask_postgres(tx, &read).await?.into_iter();
        Ok(local.into_iter().map(|local| local.and_then(|local| in_utc.next().unwrap_or(Ok(local)))).collect())
    }

    async fn ask_postgres(&self, tx: &mut Tx, values: &[&str]) -> Result<Vec<Result<String, String>>> {
        let read = sqlx::query_as("SELECT * FROM rowlift.read_cells($1, $2)").bind(values).bind(self.reading_sql());
        let (results, errors): (Vec<Option<String>>, Vec<Option<String>>) = read.fetch_one(tx.ready().await?).await?;
        let complaint = |error: Option<String>| match (error, &self.domain) {
            (None, _) if self.counts_bytes => format!("too long for {}, which here counts bytes", self.sql_type),
            (None, _) => format!("too long or too precise for {}", self.sql_type),
            (Some(error), Some(domain)) if error.contains("check constraint") => {
                format!("not a valid {domain}, which must meet {}", wording::condition(&self.domain_checks))
            }
            (Some(_), _) => format!("not a valid {}", self.sql_type),
        };
        let is_users_type = self.type_name().is_empty() && self.type_name_is_unknown_to_rows();
        let answer = |((result, error), value): ((Option<String>, _), &&str)| match result {
            Some(read) if self.type_name_is_unknown_to_rows() && has_guessed_dates(value, &read) => {
                Err(format!("not a valid {}, in which a date must be written as 2024-12-31", self.sql_type))
            }
            _ => {
                result.filter(|read| !is_users_type || !has_rounded_fields(value, read)).ok_or_else(|| complaint(error))
            }
        };
        Ok(results.into_iter().zip(errors).zip(values).map(answer).collect())
    }

    /// SQL that prints the text `cell` as this column would hold it. It raises an error for what the type refuses,
    /// and gives NULL for what a cast would cut or round.
    fn reading_sql(&self) -> String {
        let declared = self.domain.as_ref().unwrap_or(&self.sql_type);
        let array = if self.element.is_some() { "[]" } else { "" };
        let number = format!("cell::numeric{array}");
        let (input, lossless) = if self.type_name() == "money" {
            (&*number, format!("{number}::money{array}::numeric{array} = {number}"))
        } else if matches!(self.type_name(), "name" | "char") {
            ("cell", format!("cell::{}::text{array} = cell::text{array}", self.sql_type))
        } else if self.sql_type != self.bare_type && (self.counts_bytes || self.type_name_is_unknown_to_rows()) {
            ("cell", format!("cell::{}::text = cell::{}::text", self.sql_type, self.bare_type))
        } else {
            ("cell", "true".to_owned())
        };
        format!("CASE WHEN {lossless} THEN concat({input}::{declared}) END")
    }

    fn type_name_is_unknown_to_rows(&self) -> bool {
        self.element.as_ref().unwrap_or(&self.base).kind() == Kind::Other
    }
}

/// Inside a range or a composite value, PostgreSQL takes `01/02/24` for a date that starts with its year.
fn has_guessed_dates(given: &str, read: &str) -> bool {
    static UNCLEAR: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\b\d\d?[./-]\d\d?[./-]\d\d?\b").expect("the pattern is valid"));
    static PRINTED: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\d{4}-\d\d-\d\d").expect("the pattern is valid"));
    UNCLEAR.find_iter(given).count() > UNCLEAR.find_iter(read).count() && PRINTED.is_match(read)
}

/// No cast reads a composite value without its fields' scales, so the only sign of rounding is that some decimals of
/// `given` are not among those that were `read`.
fn has_rounded_fields(given: &str, read: &str) -> bool {
    // A number that fills its field, or the seconds of a time.
    static DECIMALS: LazyLock<Regex> = LazyLock::new(|| {
        Regex::new(r#"(?:[(,][\\"\s+-]*|:)\d*\.(\d*[1-9])0*(?:[+-][\d:]+|Z)?[\\"\s]*(?:[,)])"#)
            .expect("the pattern is valid")
    });
    static EXPONENT: LazyLock<Regex> = LazyLock::new(|| Regex::new(r"\de-\d").expect("the pattern is valid"));
    let decimals = |text: &str| -> HashSet<String> {
        // Neighbouring fields share a comma.
        DECIMALS.captures_iter(&text.replace(',', ",,")).map(|found| found[1].to_owned()).collect()
    };
    // A small float is printed with an exponent, and so with other decimals.
    !decimals(given).is_subset(&decimals(read)) && !EXPONENT.is_match(read)
}
