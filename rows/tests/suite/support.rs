//! Short ways to write a file and read it back.

use std::io::{Cursor, Write};

use chrono::NaiveDate;
use rowlift_rows::convert::{Ambiguity, Column, Conventions, Converter, Settled};
use rowlift_rows::kind::Kind;
use rowlift_rows::names::fold;
use rowlift_rows::source::{self, ReadError, ReadOptions, Record, Source};
use zip::write::SimpleFileOptions;

pub const TEXT: Kind = Kind::Text { max_chars: None, padded: false };
pub const WHOLE: Kind = Kind::Integer { min: i64::MIN, max: i64::MAX };
pub const NUMERIC: Kind = Kind::Decimal { precision: None, scale: None };

pub fn conventions() -> Conventions {
    Conventions::on(NaiveDate::from_ymd_opt(2026, 6, 1).unwrap())
}

/// Opens these bytes for a target with the `known` columns.
pub fn open_with(bytes: impl AsRef<[u8]>, options: &ReadOptions, known: &[&str]) -> Result<Source, ReadError> {
    let mut file = tempfile::NamedTempFile::new().unwrap();
    file.write_all(bytes.as_ref()).unwrap();
    source::open(file.path(), options, &|header| known.iter().any(|name| fold(name) == fold(header)))
}

pub fn open(bytes: impl AsRef<[u8]>, known: &[&str]) -> Source {
    open_with(bytes, &ReadOptions::default(), known).unwrap()
}

pub fn try_records(source: &mut Source) -> Result<Vec<Record>, ReadError> {
    let (mut all, mut record) = (Vec::new(), Record::default());
    while source.read(&mut record)? {
        all.push(record.clone());
    }
    Ok(all)
}

pub fn records(source: &mut Source) -> Vec<Record> {
    try_records(source).unwrap()
}

/// The header, then each row as `row:cell|cell`, with `!` before a faulty one.
pub fn table(mut source: Source) -> Vec<String> {
    let show = |record: &Record| {
        let mark = if record.fault().is_some() { "!" } else { "" };
        format!("{mark}{}:{}", record.row, record.texts().collect::<Vec<_>>().join("|"))
    };
    [source.headers().join("|")].into_iter().chain(records(&mut source).iter().map(show)).collect()
}

/// The message with which the file is refused, at its start or later.
pub fn refusal(bytes: impl AsRef<[u8]>, options: &ReadOptions) -> String {
    let read = open_with(bytes, options, &[]).and_then(|mut source| try_records(&mut source));
    read.map(|records| records.len()).expect_err("the file is refused").to_string()
}

/// One column for each kind, from the left.
pub fn columns(kinds: &[Kind]) -> Vec<Column> {
    kinds
        .iter()
        .enumerate()
        .map(|(position, kind)| Column::new(format!("c{position}"), position, kind.clone()))
        .collect()
}

pub struct Converted {
    /// Each row's values joined by `|`, with `!` for a rejected cell or row.
    pub rows: Vec<String>,
    pub passes: usize,
    pub converter: Converter,
}

/// Converts as the importer does: a guess from the first `sample` rows, then passes until the readings stand.
pub fn convert(
    mut source: Source,
    columns: Vec<Column>,
    conventions: Conventions,
    sample: usize,
) -> Result<Converted, Ambiguity> {
    let (records, count) = (records(&mut source), columns.len());
    let mut converter = Converter::new(columns, conventions, source.read_as()).unwrap();
    let pass = |converter: &mut Converter, records: &[Record]| -> Vec<String> {
        let row = |record| {
            if converter.row_problem(record).is_some() {
                return "!".to_owned();
            }
            let cell = |index| converter.cell(index, record).map_or("!", Option::unwrap_or_default).to_owned();
            (0..count).map(cell).collect::<Vec<_>>().join("|")
        };
        records.iter().map(row).collect()
    };
    pass(&mut converter, &records[..sample.min(records.len())]);
    converter.guess();
    for passes in 1..=2 {
        let rows = pass(&mut converter, &records);
        if converter.settle()? == Settled::Stands {
            return Ok(Converted { rows, passes, converter });
        }
    }
    panic!("the readings stand after a second pass");
}

pub fn values(source: Source, kinds: &[Kind]) -> Vec<String> {
    convert(source, columns(kinds), conventions(), 1000).unwrap().rows
}

pub fn gzip(bytes: impl AsRef<[u8]>) -> Vec<u8> {
    let mut packer = flate2::write::GzEncoder::new(Vec::new(), flate2::Compression::fast());
    packer.write_all(bytes.as_ref()).unwrap();
    packer.finish().unwrap()
}

pub fn zip(parts: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = zip::ZipWriter::new(Cursor::new(Vec::new()));
    for (name, content) in parts {
        archive.start_file(*name, SimpleFileOptions::default()).unwrap();
        archive.write_all(content.as_bytes()).unwrap();
    }
    archive.finish().unwrap().into_inner()
}

/// An OpenDocument spreadsheet with these `table:table-row` elements.
pub fn ods(rows: &str) -> Vec<u8> {
    let content = format!(
        r#"<office:document-content><office:body><office:spreadsheet><table:table table:name="Rows">{rows}</table:table>
        </office:spreadsheet></office:body></office:document-content>"#
    );
    zip(&[("mimetype", "application/vnd.oasis.opendocument.spreadsheet"), ("content.xml", &content)])
}

pub fn ods_row(cells: &[impl AsRef<str>]) -> String {
    let cell = |text: &str| {
        let paragraphs = quick_xml::escape::escape(text).replace('\n', "</text:p><text:p>");
        format!("<table:table-cell><text:p>{paragraphs}</text:p></table:table-cell>")
    };
    format!("<table:table-row>{}</table:table-row>", cells.iter().map(|text| cell(text.as_ref())).collect::<String>())
}

/// An xlsx workbook with these `row` elements, for what a library would not write.
pub fn raw_xlsx(rows: &str) -> Vec<u8> {
    let relation = |kind: &str, target: &str| {
        let kind = format!("http://schemas.openxmlformats.org/officeDocument/2006/relationships/{kind}");
        format!(r#"<Relationships><Relationship Id="r1" Type="{kind}" Target="{target}"/></Relationships>"#)
    };
    zip(&[
        ("_rels/.rels", &relation("officeDocument", "xl/workbook.xml")),
        ("xl/_rels/workbook.xml.rels", &relation("worksheet", "worksheets/sheet1.xml")),
        ("xl/workbook.xml", r#"<workbook><sheets><sheet name="Rows" sheetId="1" r:id="r1"/></sheets></workbook>"#),
        (
            "xl/worksheets/sheet1.xml",
            &format!(r#"<worksheet><dimension ref="A1:XFD1048576"/><sheetData>{rows}</sheetData></worksheet>"#),
        ),
    ])
}

pub fn xlsx(rows: &[Vec<String>]) -> Vec<u8> {
    let mut book = rust_xlsxwriter::Workbook::new();
    book.add_worksheet().write_row_matrix(0, 0, rows).unwrap();
    book.save_to_buffer().unwrap()
}

#[track_caller]
pub fn assert_says(message: &str, words: &[&str]) {
    for word in words {
        assert!(message.contains(word), "{message:?} does not say {word:?}");
    }
}
