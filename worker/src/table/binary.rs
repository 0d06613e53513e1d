//! Cells in PostgreSQL's binary forms, which it reads in a fraction of the time that their text takes.
//!
//! Only the usual values of the usual types have one here. Whoever gets `None` sends text instead.

use std::str::FromStr;

use chrono::{Datelike, NaiveDate};
use rowlift_rows::line;
use rowlift_shared::catalog::Column;
use sqlx::encode::IsNull;
use sqlx::error::BoxDynError;
use sqlx::postgres::types::Oid;
use sqlx::postgres::{PgArgumentBuffer, PgTypeInfo};
use sqlx::{Encode, Postgres, Type};
use uuid::Uuid;

/// A signature, no flags and no extension.
const COPY_HEADER: &[u8] = b"PGCOPY\n\xff\r\n\0\0\0\0\0\0\0\0\0";
/// 2000-01-01, from which PostgreSQL counts, as chrono numbers it.
const FIRST_DAY: i32 = 730_120;
/// Well within what a numeric's header can describe.
const LONGEST_NUMBER: usize = 1000;

#[derive(Clone, Copy)]
pub enum Form {
    Text,
    Bool,
    Int2,
    Int4,
    Int8,
    Numeric,
    Date,
    Timestamp,
    TimestampTz,
    Uuid,
    Jsonb,
    Tid,
    Xid,
}

/// The place of a row in its table: a value of the system column `ctid`.
pub struct Tid {
    pub page: u32,
    pub slot: u16,
}

impl FromStr for Tid {
    type Err = ();

    fn from_str(text: &str) -> Result<Tid, ()> {
        let numbers = text.strip_prefix('(').and_then(|text| text.strip_suffix(')')).ok_or(())?;
        let (page, slot) = numbers.split_at(numbers.bytes().rposition(|byte| byte == b',').ok_or(())?);
        Ok(Tid { page: page.parse().map_err(drop)?, slot: slot[1..].parse().map_err(drop)? })
    }
}

impl Form {
    pub fn of(column: &Column) -> Option<Form> {
        Some(match column.scalar_type()? {
            "text" | "varchar" | "bpchar" => Form::Text,
            "bool" => Form::Bool,
            "int2" => Form::Int2,
            "int4" => Form::Int4,
            "int8" => Form::Int8,
            "numeric" => Form::Numeric,
            "date" => Form::Date,
            "timestamp" => Form::Timestamp,
            "timestamptz" => Form::TimestampTz,
            "uuid" => Form::Uuid,
            "jsonb" => Form::Jsonb,
            "tid" => Form::Tid,
            "xid" => Form::Xid,
            _ => return None,
        })
    }

    /// The numbers of the type and of the array that carry it, which are the same in every PostgreSQL.
    fn oids(self) -> (u32, u32) {
        match self {
            Form::Text | Form::Jsonb => (25, 1009),
            Form::Bool => (16, 1000),
            Form::Int2 => (21, 1005),
            Form::Int4 => (23, 1007),
            Form::Int8 => (20, 1016),
            Form::Numeric => (1700, 1231),
            Form::Date => (1082, 1182),
            Form::Timestamp => (1114, 1115),
            Form::TimestampTz => (1184, 1185),
            Form::Uuid => (2950, 2951),
            Form::Tid => (27, 1010),
            Form::Xid => (28, 1011),
        }
    }

    /// Appends the value's length and then the value, as both `COPY` and arrays have it.
    #[inline(always)]
    fn push(self, cell: &str, out: &mut Vec<u8>) -> Option<()> {
        let start = out.len();
        out.extend((-1i32).to_be_bytes());
        if cell == line::NULL {
            return Some(());
        }
        match self {
            Form::Text => out.extend_from_slice(line::value(cell)?.as_bytes()),
            Form::Bool => out.push(u8::from(matches!(cell, "t" | "f").then(|| cell == "t")?)),
            Form::Int2 => out.extend(cell.parse::<i16>().ok()?.to_be_bytes()),
            Form::Int4 => out.extend(cell.parse::<i32>().ok()?.to_be_bytes()),
            Form::Int8 => out.extend(cell.parse::<i64>().ok()?.to_be_bytes()),
            Form::Numeric => push_numeric(cell, out)?,
            Form::Date => out.extend(days(cell)?.to_be_bytes()),
            Form::Timestamp => out.extend(microseconds(cell)?.to_be_bytes()),
            Form::TimestampTz => out.extend(microseconds(cell.strip_suffix("+00")?)?.to_be_bytes()),
            Form::Uuid => out.extend(Uuid::try_parse(cell).ok()?.as_bytes()),
            Form::Jsonb => {
                // The version of the form.
                out.push(1);
                out.extend_from_slice(line::value(cell)?.as_bytes());
            }
            Form::Tid => {
                let Tid { page, slot } = cell.parse().ok()?;
                out.extend(page.to_be_bytes());
                out.extend(slot.to_be_bytes());
            }
            Form::Xid => out.extend(cell.parse::<u32>().ok()?.to_be_bytes()),
        }
        let length = i32::try_from(out.len() - start - 4).ok()?;
        out[start..start + 4].copy_from_slice(&length.to_be_bytes());
        Some(())
    }
}

/// The data of a binary `COPY`. It names no types, so the columns must be known to have these.
pub fn copy_data<'a, R>(columns: &[&Column], rows: &'a [R], cell: impl Fn(&'a R, usize) -> &'a str) -> Option<Vec<u8>> {
    let forms: Vec<Form> = columns.iter().map(|column| Form::of(column)).collect::<Option<_>>()?;
    let mut data = Vec::with_capacity(rows.len() * forms.len() * 20);
    data.extend_from_slice(COPY_HEADER);
    for row in rows {
        data.extend((forms.len() as i16).to_be_bytes());
        forms.iter().enumerate().try_for_each(|(n, form)| form.push(cell(row, n), &mut data))?;
    }
    data.extend((-1i16).to_be_bytes());
    Some(data)
}

/// A parameter. Its type is that of its form, whatever the column's.
pub struct Array {
    form: Form,
    bytes: Vec<u8>,
}

impl Array {
    pub fn of(form: Form, cells: &[&str]) -> Option<Array> {
        // PostgreSQL would keep what it parses of each until it has read them all.
        let form = if matches!(form, Form::Jsonb) { Form::Text } else { form };
        let mut bytes = Vec::with_capacity(20 * (cells.len() + 1));
        // One dimension, flags that PostgreSQL works out itself, the type, the length and the first index.
        bytes.extend([1, 0, form.oids().0, cells.len() as u32, 1].into_iter().flat_map(u32::to_be_bytes));
        cells.iter().try_for_each(|cell| form.push(cell, &mut bytes))?;
        Some(Array { form, bytes })
    }
}

impl Type<Postgres> for Array {
    fn type_info() -> PgTypeInfo {
        <[&str]>::type_info()
    }
}

impl Encode<'_, Postgres> for Array {
    fn encode_by_ref(&self, buffer: &mut PgArgumentBuffer) -> Result<IsNull, BoxDynError> {
        buffer.extend_from_slice(&self.bytes);
        Ok(IsNull::No)
    }

    fn produces(&self) -> Option<PgTypeInfo> {
        Some(PgTypeInfo::with_oid(Oid(self.form.oids().1)))
    }
}

/// The value of a few decimal digits.
#[inline]
fn digits(text: &[u8]) -> Option<u32> {
    text.iter().try_fold(0, |number, byte| byte.is_ascii_digit().then(|| number * 10 + u32::from(byte - b'0')))
}

/// A numeric is its digits in groups of four, counted from the point. PostgreSQL drops the groups of zeros at its ends.
fn push_numeric(cell: &str, out: &mut Vec<u8>) -> Option<()> {
    let (sign, unsigned) = cell.as_bytes().strip_prefix(b"-").map_or((0, cell.as_bytes()), |rest| (0x4000, rest));
    let (whole, decimals) = unsigned.split_at(unsigned.iter().position(|&byte| byte == b'.').unwrap_or(unsigned.len()));
    let decimals = decimals.get(1..).unwrap_or_default();
    (!whole.is_empty() && cell.len() <= LONGEST_NUMBER).then_some(())?;
    let (before, after) = (whole.len().div_ceil(4), decimals.len().div_ceil(4));
    let header = [before + after, before - 1, sign, decimals.len()];
    out.extend_from_slice(header.map(|part| (part as u16).to_be_bytes()).as_flattened());
    for group in whole.rchunks(4).rev() {
        out.extend((digits(group)? as u16).to_be_bytes());
    }
    for group in decimals.chunks(4) {
        out.extend((digits(group)? as u16 * [1000, 100, 10, 1][group.len() - 1]).to_be_bytes());
    }
    Some(())
}

/// Of `2024-04-03`.
fn days(cell: &str) -> Option<i32> {
    let text @ [_, _, _, _, b'-', _, _, b'-', _, _] = cell.as_bytes() else { return None };
    let date = NaiveDate::from_ymd_opt(digits(&text[..4])? as i32, digits(&text[5..7])?, digits(&text[8..])?)?;
    Some(date.num_days_from_ce() - FIRST_DAY)
}

/// Of `2024-04-03 14:05:09.25`.
fn microseconds(cell: &str) -> Option<i64> {
    let (date, time) = cell.split_at_checked(10)?;
    let (clock, fraction) = time.as_bytes().split_at_checked(9)?;
    let ([b' ', _, _, b':', _, _, b':', _, _], [b'.', decimals @ ..] | decimals @ []) = (clock, fraction) else {
        return None;
    };
    let seconds = (digits(&clock[1..3])? * 60 + digits(&clock[4..6])?) * 60 + digits(&clock[7..])?;
    let fraction = 10u32.pow(6u32.checked_sub(decimals.len() as u32)?) * digits(decimals)?;
    Some((i64::from(days(date)?) * 86_400 + i64::from(seconds)) * 1_000_000 + i64::from(fraction))
}
