//! Puts a day and a time together for a `date`, `timestamp` or `timestamptz` column.

use chrono::{Datelike, NaiveDate, NaiveDateTime, NaiveTime, TimeDelta, TimeZone, Timelike};
use chrono_tz::Tz;

use super::clock::{Clock, Zone, push_pair, push_pairs};
use crate::problem::Flaw;

pub fn write_date(day: NaiveDate, clock: Option<Clock>, out: &mut String) -> Result<(), Flaw> {
    if clock.is_some_and(|clock| clock.seconds > 0 || clock.decimals > 0) {
        return Err(Flaw::new("a date with a time of day, which the column would lose"));
    }
    let year @ 1..=9999 = day.year() else { return Err(Flaw::new("outside the years 1 to 9999")) };
    push_pair(year as u32 / 100, out);
    push_pairs([year as u32 % 100, day.month(), day.day()], '-', out);
    Ok(())
}

/// A column without a zone holds the time of `timezone`, so a time that names another zone is moved there.
pub fn write_timestamp(
    day: NaiveDate,
    clock: Clock,
    timezone: Tz,
    precision: u8,
    zoned: bool,
    out: &mut String,
) -> Result<(), Flaw> {
    let written = day.and_time(NaiveTime::MIN) + TimeDelta::seconds(clock.seconds.into());
    let stored = match (clock.zone, zoned) {
        (None, false) => written,
        (Some(zone), false) => timezone.from_utc_datetime(&in_utc(written, zone)?).naive_local(),
        (zone, true) => in_utc(written, zone.unwrap_or(Zone::Named(timezone)))?,
    };
    write_date(stored.date(), None, out)?;
    out.push(' ');
    Clock { seconds: stored.num_seconds_from_midnight(), ..clock }.write(precision, out)?;
    if zoned {
        out.push_str("+00");
    }
    Ok(())
}

/// Of an hour that the clocks repeat, this takes the second, as PostgreSQL does.
fn in_utc(time: NaiveDateTime, zone: Zone) -> Result<NaiveDateTime, Flaw> {
    match zone {
        Zone::Offset(seconds) => Ok(time - TimeDelta::seconds(seconds.into())),
        Zone::Named(zone) => match zone.from_local_datetime(&time).latest() {
            Some(moment) => Ok(moment.naive_utc()),
            None => Err(Flaw::new(format!("a time that the clocks skip in {zone}"))),
        },
    }
}
