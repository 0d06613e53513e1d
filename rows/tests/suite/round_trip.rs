//! Random tables in random formats and dialects are read back as they were written.

use chrono::{Days, NaiveDate};
use fastrand::Rng;
use rowlift_rows::kind::Kind;
use rowlift_rows::source::trim;

use crate::support::{gzip, ods, ods_row, open, records, values, xlsx};

const PIECES: [&str; 20] = [
    "a", "Zoë", "007", "1,5", " ", ",", ";", "\t", "|", "\"", "\"\"", "\n", "'", "\\", "=", "<&>", "{", "東京", "😀",
    "NULL",
];

fn pick<T: Copy>(rng: &mut Rng, choices: &[T]) -> T {
    choices[rng.usize(..choices.len())]
}

/// A header and rows, none of them blank.
fn random_table(rng: &mut Rng, rows: usize) -> Vec<Vec<String>> {
    let width = rng.usize(1..6);
    let mut table = vec![(0..width).map(|column| format!("Field {column}")).collect::<Vec<_>>()];
    while table.len() <= rows {
        let row: Vec<String> = (0..width).map(|_| (0..rng.usize(..4)).map(|_| pick(rng, &PIECES)).collect()).collect();
        if row.iter().any(|cell| !trim(cell).is_empty()) {
            table.push(row);
        }
    }
    table
}

fn as_delimited(rng: &mut Rng, table: &[Vec<String>]) -> String {
    use csv::{QuoteStyle, Terminator};
    let line_ends = [("\n", Terminator::Any(b'\n')), ("\r\n", Terminator::CRLF), ("\r", Terminator::Any(b'\r'))];
    let (line_end, terminator) = pick(rng, &line_ends);
    // With CR as its line end, the csv crate would leave an LF in a cell unquoted.
    let quoting = if line_end == "\r" || rng.bool() { QuoteStyle::Always } else { QuoteStyle::Necessary };
    let title = pick(rng, &["", "", "Report, March; draft\n\n"]).replace('\n', line_end);
    let mut builder = csv::WriterBuilder::new();
    builder.delimiter(pick(rng, b",;\t|")).terminator(terminator).quote_style(quoting);
    let mut writer = builder.from_writer(title.into_bytes());
    table.iter().for_each(|row| writer.write_record(row).unwrap());
    let text = String::from_utf8(writer.into_inner().unwrap()).unwrap();
    if rng.bool() { text.strip_suffix(line_end).unwrap().to_owned() } else { text }
}

fn as_json(rng: &mut Rng, table: &[Vec<String>]) -> String {
    let object = |row: &Vec<String>| serde_json::Value::from_iter(table[0].iter().cloned().zip(row.iter().cloned()));
    let objects: Vec<_> = table[1..].iter().map(object).collect();
    match rng.u8(..4) {
        0 => serde_json::to_string(&objects).unwrap(),
        1 => serde_json::to_string_pretty(&objects).unwrap(),
        2 => objects.iter().map(|object| format!("{object:#}\n")).collect(),
        _ => objects.iter().map(|object| format!("{object}\r\n")).collect(),
    }
}

fn encode(rng: &mut Rng, text: &str) -> Vec<u8> {
    let marked = format!("\u{feff}{text}");
    match rng.u8(..4) {
        0 => marked.encode_utf16().flat_map(u16::to_le_bytes).collect(),
        1 => marked.into_bytes(),
        _ => text.into(),
    }
}

#[track_caller]
fn assert_reads_back(file: &[u8], table: &[Vec<String>], seed: u64) {
    let mut source = open(file, &table[0].iter().map(String::as_str).collect::<Vec<_>>());
    assert_eq!(source.headers(), table[0], "seed {seed}");
    let found = records(&mut source);
    assert_eq!(found.len(), table.len() - 1, "seed {seed}");
    for (record, row) in found.iter().zip(&table[1..]) {
        assert_eq!(record.fault(), None, "seed {seed}");
        assert_eq!(record.texts().collect::<Vec<_>>(), *row, "seed {seed}");
    }
}

#[test]
fn random_tables_are_read_back() {
    for seed in 0..400 {
        let rng = &mut Rng::with_seed(seed);
        let rows = rng.usize(1..30);
        let table = random_table(rng, rows);
        let file = match rng.u8(..10) {
            0 => xlsx(&table),
            1 => ods(&table.iter().map(|row| ods_row(row)).collect::<String>()),
            format => {
                let text = if format < 4 { as_json(rng, &table) } else { as_delimited(rng, &table) };
                encode(rng, &text)
            }
        };
        assert_reads_back(&if rng.u8(..5) == 0 { gzip(file) } else { file }, &table, seed);
    }
}

#[test]
fn records_and_lines_survive_the_seams_between_blocks() {
    for seed in 0..4 {
        let rng = &mut Rng::with_seed(seed);
        let mut table = random_table(rng, 20_000);
        // Past the first block, which is larger than the others.
        table[1][0] = "x".repeat(1 << 20);
        let text = if seed == 0 { as_json(rng, &table) } else { as_delimited(rng, &table) };
        let file = encode(rng, &text);
        assert_reads_back(&file, &table, seed);
        if seed > 0 {
            for (pair, row) in records(&mut open(&file, &["Field 0"])).windows(2).zip(&table[1..]) {
                let lines = 1 + row.concat().matches('\n').count() as u64;
                assert_eq!((pair[1].row - pair[0].row, pair[1].line - pair[0].line), (1, lines), "seed {seed}");
            }
        }
    }
}

#[test]
fn random_values_are_read_back_in_any_convention() {
    for seed in 0..200 {
        let rng = &mut Rng::with_seed(seed);
        let (group, mark) = pick(rng, &[("", "."), (",", "."), (".", ","), ("\u{a0}", ","), ("'", "."), ("", ",")]);
        let negative = pick(rng, &["-{}", "({})", "{}-", "\u{2212}{} €", "-${}"]);
        let date_format = pick(rng, &["%F", "%d/%m/%Y", "%-m/%-d/%y", "%d.%m.%Y", "%-d %b %Y", "%B %-d, %Y", "%Y%m%d"]);
        let random = |rng: &mut Rng| {
            let (digits, start) = (rng.u32(1..12), NaiveDate::from_ymd_opt(1950, 1, 1).unwrap());
            (rng.u64(1..10_u64.pow(digits)), rng.bool(), start + Days::new(rng.u64(..30_000)))
        };
        let mut rows: Vec<_> = (0..20).map(|_| random(rng)).collect();
        // One row that shows both conventions, anywhere in the file.
        rows.insert(rng.usize(..20), (500, false, NaiveDate::from_ymd_opt(2024, 12, 25).unwrap()));
        let (mut file, mut wanted) = ("amount\tday\n".to_owned(), Vec::new());
        for (thousandths, is_negative, day) in rows {
            let (whole, fraction) = ((thousandths / 1000).to_string(), thousandths % 1000);
            let groups: Vec<_> = whole.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
            let amount = format!("{}{mark}{fraction:03}", groups.join(group));
            let (amount, sign) = if is_negative { (negative.replace("{}", &amount), "-") } else { (amount, "") };
            file += &format!("{amount}\t{}\n", day.format(date_format));
            wanted.push(format!("{sign}{whole}.{fraction:03}|{day}"));
        }
        let kinds = [Kind::Decimal { precision: Some(12), scale: Some(3) }, Kind::Date];
        assert_eq!(values(open(file, &[]), &kinds), wanted, "seed {seed}");
    }
}
