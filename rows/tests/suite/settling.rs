//! Decimal marks, date orders and currencies are settled from the whole file.

use rowlift_rows::convert::{Ambiguity, Conventions, DateOrder, DecimalMark, Reading};
use rowlift_rows::kind::Kind;

use crate::support::{NUMERIC, WHOLE, assert_says, columns, conventions, convert, open};

/// The outcome, which must not depend on how many rows the first guess saw.
#[track_caller]
fn settle(delimiter: char, rows: &[&str], kinds: &[Kind]) -> Result<Vec<String>, Ambiguity> {
    let file = format!("a{delimiter}b\n{}", rows.join("\n"));
    let after = |sample| convert(open(&file, &["a", "b"]), columns(kinds), conventions(), sample).map(|done| done.rows);
    for sample in 0..rows.len() {
        assert_eq!(after(sample), after(rows.len()), "after a guess from {sample} rows");
    }
    after(0)
}

#[test]
fn one_clear_cell_settles_its_column() {
    assert_eq!(settle('\t', &["1.250", "2,5"], &[NUMERIC]).unwrap(), ["1250", "2.5"]);
    assert_eq!(settle(';', &["1,250", "2.5"], &[NUMERIC]).unwrap(), ["1250", "2.5"]);
    assert_eq!(settle(',', &["03/04/2024", "12/25/2024"], &[Kind::Date]).unwrap(), ["2024-03-04", "2024-12-25"]);
}

#[test]
fn other_columns_settle_a_column_that_shows_nothing() {
    assert_eq!(settle('\t', &["1.250\t2,5"], &[NUMERIC, NUMERIC]).unwrap(), ["1250|2.5"]);
    assert_eq!(settle('\t', &["2.000\t2.5"], &[WHOLE, NUMERIC]).unwrap(), ["2|2.5"]);
    let dates = settle(',', &["03/04/2024,12/25/2024"], &[Kind::Date, Kind::Date]);
    assert_eq!(dates.unwrap(), ["2024-03-04|2024-12-25"]);
}

#[test]
fn the_odd_one_out_is_rejected() {
    let one_slip = settle('\t', &[&["1,5", "1,250"][..], &["2.5"; 20]].concat(), &[NUMERIC]).unwrap();
    assert_eq!(one_slip[..3], ["!", "1250", "2.5"]);
    assert_eq!(settle('\t', &["1,5", "1.5"], &[NUMERIC]).unwrap(), ["1.5", "!"]);
    assert_eq!(settle('\t', &["€1", "$2", "3 USD", "4"], &[NUMERIC]).unwrap(), ["!", "2", "3", "4"]);
    let dates = settle(',', &["13/01/2024", "01/13/2024", "01/14/2024"], &[Kind::Date]);
    assert_eq!(dates.unwrap(), ["!", "2024-01-13", "2024-01-14"]);
}

#[test]
fn a_column_written_both_ways_does_not_decide_for_its_doubtful_cells() {
    assert_eq!(settle('\t', &["1,5", "1.5", "2.5", "1,250"], &[NUMERIC]).unwrap_err().value, "1,250");
    let dates = settle(',', &["13/01/2024", "01/13/2024", "01/14/2024", "03/04/2024"], &[Kind::Date]);
    assert_eq!(dates.unwrap_err().value, "03/04/2024");
}

#[test]
fn a_slip_does_not_turn_thousands_into_fractions() {
    assert_eq!(settle(';', &["1.000", "2.5", "1,250"], &[WHOLE]).unwrap(), ["1000", "!", "1250"]);
}

#[test]
fn where_two_readings_remain_the_user_is_asked() {
    assert_eq!(settle(',', &["1.250"], &[NUMERIC]).unwrap(), ["1.250"]);
    let number = settle(';', &["7", "1.250"], &[NUMERIC]).unwrap_err();
    assert_says(
        &number.to_string(),
        &["c0: \"1.250\" on line 3", "1.25 or 1250", "--decimal point or --decimal comma"],
    );
    let date = settle(',', &["03.04.2024", "03/04/2024"], &[Kind::Date]).unwrap_err();
    assert_says(&date.to_string(), &["3 April 2024 or March 4, 2024", "--date-order dmy"]);
    assert_eq!(date.choices[1].reading, Reading { decimal: None, date_order: Some(DateOrder::Mdy) });
    assert!(settle(',', &["13/01/2024", "01/13/2024", "03/04/2024"], &[Kind::Date]).is_err());
}

#[test]
fn a_columns_own_reading_wins_over_the_files() {
    let mut columns = columns(&[NUMERIC, NUMERIC, Kind::Date]);
    columns[1].reading.decimal = Some(DecimalMark::Point);
    let given = Conventions { decimal: Some(DecimalMark::Comma), date_order: Some(DateOrder::Ymd), ..conventions() };
    let done = convert(open("a;b;c\n1,250;1,250;24/01/31\n1.5;1.5;01/02/2024", &[]), columns, given, 0).unwrap();
    assert_eq!(done.rows, ["1.250|1250|2024-01-31", "!|1.5|!"]);
}

#[test]
fn a_right_guess_takes_one_pass_and_a_wrong_one_two() {
    let file = "a;b;c\n1.250;03/04/2024;7\n2,5;12/25/2024;8";
    let after =
        |sample| convert(open(file, &[]), columns(&[NUMERIC, Kind::Date, WHOLE]), conventions(), sample).unwrap();
    assert_eq!((after(2).passes, after(1).passes), (1, 2));
    let readings: Vec<_> = after(1).converter.readings().into_values().map(|r| (r.decimal, r.date_order)).collect();
    assert_eq!(readings, [(Some(DecimalMark::Comma), None), (None, Some(DateOrder::Mdy))]);
}

#[test]
fn a_replacement_has_no_say_in_how_the_files_own_cells_are_read() {
    let file = "n|due|paid\n1.250|03/04/2024|25/12/2024\ntbd|tbd|26/12/2024";
    let mut columns = columns(&[NUMERIC, Kind::Date, Kind::Date]);
    columns[0].replace.insert("tbd".into(), "9,50".into());
    columns[1].replace.insert("tbd".into(), "12/31/2024".into());
    let rows = convert(open(file, &[]), columns, conventions(), 0).unwrap().rows;
    assert_eq!(rows, ["1.250|2024-04-03|2024-12-25", "9.50|2024-12-31|2024-12-26"]);
}

#[test]
fn whole_numbers_that_all_end_in_three_zeros_may_be_quantities_with_decimals() {
    assert_eq!(settle(',', &["1.000", "12.000"], &[WHOLE]).unwrap_err().meanings(), "1 or 1000");
    assert_eq!(settle(';', &["1,000", "12,000"], &[WHOLE]).unwrap_err().value, "1,000");
    assert_eq!(settle(',', &["1.000", "12.000", "0.000"], &[WHOLE]).unwrap(), ["1", "12", "0"]);
    assert_eq!(settle(',', &["1.000", "12.000", "7"], &[WHOLE]).unwrap(), ["1000", "12000", "7"]);
    assert_eq!(settle(',', &["1.000", "12.000", "0"], &[WHOLE]).unwrap_err().value, "1.000");
    assert_eq!(settle('\t', &["1.000 €", "12.000 €"], &[WHOLE]).unwrap(), ["1000", "12000"]);
    assert_eq!(settle(',', &["1.000", "12.500"], &[WHOLE]).unwrap(), ["1000", "12500"]);
    assert_eq!(settle(';', &["1.000", "12.000"], &[WHOLE]).unwrap(), ["1000", "12000"]);
}

#[test]
fn dates_on_one_day_of_many_years_may_start_with_their_year() {
    let dates = ["24/01/24", "24/01/15", "24/01/16", "24/02/03"];
    assert_eq!(settle(',', &dates, &[Kind::Date]).unwrap_err().meanings(), "15 January 2024 or 24 January 2015");
    let told = Conventions { date_order: Some(DateOrder::Dmy), ..conventions() };
    let read = convert(open(format!("a\n{}", dates.join("\n")), &["a"]), columns(&[Kind::Date]), told, 0);
    assert_eq!(read.unwrap().rows[1], "2015-01-24");
    let beside_full_years = dates.map(|date| format!("{date},31/12/2023"));
    settle(',', &beside_full_years.each_ref().map(String::as_str), &[Kind::Date, Kind::Date]).unwrap();
    for dates in [
        ["25.12.20", "25.12.21", "25.12.22", "25.12.23"],
        ["24/01/23", "24/02/23", "24/03/23", "24/04/23"],
        ["31/12/20", "31/12/21", "31/12/22", "31/12/23"],
    ] {
        assert_eq!(settle(',', &dates, &[Kind::Date]).unwrap()[3][..4], *"2023");
    }
}

#[test]
fn an_unusual_answer_for_one_column_raises_the_question_for_its_like() {
    for (row, kind, reading) in [
        ("24/01/15,24/02/01", Kind::Date, Reading { decimal: None, date_order: Some(DateOrder::Ymd) }),
        ("12.000,3.000", WHOLE, Reading { decimal: Some(DecimalMark::Point), date_order: None }),
    ] {
        let mut answered = columns(&[kind.clone(), kind]);
        answered[0].reading = reading;
        let question = convert(open(format!("a,b\n{row}"), &["a", "b"]), answered, conventions(), 0).err().unwrap();
        assert!(row.ends_with(&question.value), "{question}");
    }
}
