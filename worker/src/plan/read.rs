//! Converts the file's cells, while one other thread reads its records and another resolves and sorts the rows.

use std::collections::BTreeMap;
use std::ops::Range;
use std::sync::mpsc;

use anyhow::{Result, anyhow};
use chrono::NaiveDate;
use rowlift_rows::convert::{Column, Converter, Reading, Settled};
use rowlift_rows::kind::Kind;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_rows::rejects_file::WITHHELD;
use rowlift_rows::sort::Sorted;
use rowlift_rows::source::{ReadAs, Record, Source};
use rowlift_shared::db::Repertoire;
use rowlift_shared::error::Refusal;
use rowlift_shared::imports::origin;
use rowlift_shared::imports::reading::{Depth, Reader};
use rowlift_shared::imports::summary::Phase;
use rowlift_shared::imports::width::Width;
use rowlift_shared::recipe::{self, Field, Fill, Recipe};
use rowlift_shared::target::Hash;

use super::findings::Findings;
use super::records::{Bundle, Limit, read_ahead};
use super::resolve::Resolver;
use super::survey::Survey;
use super::{Planner, Unclear};
use crate::secrets::BCRYPT_BYTES;
use crate::unit::{MISSING_SECRET, Place, UNKNOWN};

/// The rows from which the first reading of numbers and dates is guessed.
const SAMPLE: Limit = Limit { records: 1000, bytes: 8 << 20 };

/// Small enough to stay in the cache on its way to the other thread.
const BATCH_BYTES: usize = 256 << 10;
/// A lookup without an index reads its table once a batch, so those are larger.
const LOOKUP_BATCH_BYTES: usize = 2 << 20;

/// The file leaves the cache in steps of this much of it, as the sort's files enter.
const UNCACHE_EVERY: f64 = 1.0 / 16.0;

pub struct Read {
    pub rows: u64,
    /// Of `merge::FileRow`s by key.
    pub sorted: Sorted,
    pub findings: Findings,
    pub read_as: ReadAs,
    pub readings: BTreeMap<String, Reading>,
}

#[derive(Default)]
pub struct Batch {
    /// A line for each row, with a cell for each of the recipe's given fields.
    pub text: String,
    pub rows: Vec<BatchRow>,
}

pub struct BatchRow {
    pub place: Place,
    pub cells: Range<usize>,
    pub problems: Vec<Problem>,
    pub role: Role,
}

#[derive(Clone, Copy, PartialEq)]
pub enum Role {
    Row,
    /// Of a document, a line that is zero. It is skipped, but its header cells count.
    ZeroLine,
    Skipped,
}

pub fn read(
    planner: &Planner,
    reader: &Reader,
    mut source: Source,
    today: NaiveDate,
    survey: &mut Survey,
) -> Result<Read> {
    let mut rows = RowConverter::new(planner, reader, &source, today)?;
    let mut sample = Bundle::default();
    sample.fill(&mut source, SAMPLE)?;
    let mut unused = Batch::default();
    sample.records().iter().for_each(|record| rows.convert(record, &mut unused));
    drop(unused);
    rows.converter.guess();
    loop {
        let (sender, batches) = mpsc::sync_channel(2);
        let (total, resolved) = std::thread::scope(|scope| {
            let resolver = scope.spawn(|| Resolver::new(planner).run(batches));
            (
                pass(planner, reader, &mut rows, std::mem::take(&mut sample), &mut source, survey, sender),
                resolver.join(),
            )
        });
        // A failure of the resolver is why the reader stopped.
        let (sorted, findings) = resolved.map_err(|_| anyhow!("the resolver panicked"))??;
        let total = total?;
        match rows.converter.settle().map_err(Unclear)? {
            Settled::Stands => {
                let (app, others) = (&planner.app, Vec::from_iter(source.other_origins().map(str::to_owned)));
                planner.runtime.block_on(origin::require_alike(app, &planner.import, source.rejects_of(), &others))?;
                let (read_as, readings) = (source.read_as().clone(), rows.converter.readings());
                return Ok(Read { rows: total, sorted, findings, read_as, readings });
            }
            Settled::ReadAgain => {
                drop((source, sorted));
                source = reader.open(Depth::Whole)?;
            }
        }
    }
}

/// Gives the number of rows.
fn pass(
    planner: &Planner,
    reader: &Reader,
    rows: &mut RowConverter,
    sample: Bundle,
    source: &mut Source,
    survey: &mut Survey,
    batches: mpsc::SyncSender<Batch>,
) -> Result<u64> {
    let has_lookups = planner.recipe.given().any(|field| field.lookup.is_some());
    let batch_bytes = if has_lookups { LOOKUP_BATCH_BYTES } else { BATCH_BYTES };
    let (mut total, mut batch, mut uncached) = (0, Batch::default(), 0.0);
    let mut convert = |bundle: &Bundle| {
        bundle.records().iter().for_each(|record| rows.convert(record, &mut batch));
        if !bundle.is_last && batch.text.len() < batch_bytes && batch.rows.len() < batch_bytes / 32 {
            return Ok(true);
        }
        total += batch.rows.len() as u64;
        let expected = if bundle.fraction > 0.0 { (total as f64 / bundle.fraction) as u64 } else { total };
        planner.lease.report(Phase::Reading, total, expected)?;
        survey.start_if_worth_it(expected);
        if bundle.is_last || bundle.fraction >= uncached + UNCACHE_EVERY {
            let file = reader.file.clone();
            uncached = bundle.fraction;
            planner.runtime.spawn_blocking(move || file.uncache(uncached));
        }
        let next =
            Batch { text: String::with_capacity(batch.text.len() + 4096), rows: Vec::with_capacity(batch.rows.len()) };
        Ok(batches.send(std::mem::replace(&mut batch, next)).is_ok() && !bundle.is_last)
    };
    if convert(&sample)? {
        drop(sample);
        read_ahead(source, convert)?;
    }
    Ok(total)
}

struct RowConverter<'a> {
    recipe: &'a Recipe,
    repertoire: &'a Repertoire,
    fields: Vec<&'a Field>,
    converter: Converter,
    /// Among the given fields, those of `skip_zero`.
    amounts: Vec<usize>,
    /// A row with more cells may have had its key pushed out of its column, unless that is the first.
    most_cells: usize,
    /// The target has secrets, and the file no column for them.
    lacks_secrets: bool,
    /// In a target with secrets.
    width: Option<Width>,
}

impl<'a> RowConverter<'a> {
    fn new(planner: &'a Planner, reader: &Reader, source: &Source, today: NaiveDate) -> Result<Self> {
        let (recipe, options) = (&*planner.recipe, &planner.recipe.options);
        let column = |field: &Field| {
            let recipe::Source::File(position) = field.source else { return None };
            Some(Column {
                name: field.name.clone(),
                position,
                kind: field.kind.clone(),
                rules: field.rules.clone(),
                secret: field.hash.is_some(),
                replace: options.replace.get(&field.name).cloned().unwrap_or_default(),
                reading: options.readings.get(&field.name).copied().unwrap_or_default(),
                is_mark_assumed: reader.assumed_marks.contains(&field.name),
            })
        };
        let columns = recipe.given().filter_map(column).collect();
        let converter =
            Converter::new(columns, options.conventions(today), source.read_as()).map_err(Refusal::Invalid)?;
        let fields: Vec<&Field> = recipe.given().collect();
        let skip_zero = recipe.target.lines.as_ref().map_or(&[][..], |lines| &lines.skip_zero);
        let amounts =
            (recipe.main.given..fields.len()).filter(|&n| skip_zero.contains(&fields[n].column.name)).collect();
        let width = recipe.target.has_secrets().then(|| Width::of(source));
        let has_key_first = fields.iter().any(|field| field.is_key && field.source == recipe::Source::File(0));
        let most_cells = if has_key_first { usize::MAX } else { source.headers().len() };
        let lacks_secrets = recipe.target.has_secrets() && fields.iter().all(|field| field.hash.is_none());
        Ok(RowConverter {
            recipe,
            repertoire: &planner.app.db.repertoire,
            fields,
            converter,
            amounts,
            most_cells,
            lacks_secrets,
            width,
        })
    }

    fn convert(&mut self, record: &Record, batch: &mut Batch) {
        let (start, is_document) = (batch.text.len(), self.recipe.lines.is_some());
        let fault = self.converter.row_problem(record).or_else(|| self.width?.row_in_a_cell(record));
        let mut problems = Vec::from_iter(fault);
        if record.had_a_secret && self.lacks_secrets {
            problems.push(Problem::of_row(format!("the row's secret was {WITHHELD}")).with_detail("keep its column"));
        }
        let is_broken = !problems.is_empty();
        let (mut column, mut lacks_key) = (0, false);
        for (n, field) in self.fields.iter().enumerate() {
            if let recipe::Source::Set(cell) = &field.source {
                line::push(&mut batch.text, cell);
                continue;
            }
            column += 1;
            // Even a broken row's key is read: its document must not be written without it.
            if is_broken && !(field.is_key && (is_document || self.recipe.target.skip_rows_without_key)) {
                line::push(&mut batch.text, UNKNOWN);
                continue;
            }
            let problem = match self.converter.cell(column - 1, record) {
                Ok(Some(secret)) if field.hash == Some(Hash::Bcrypt) && secret.len() > BCRYPT_BYTES => {
                    Problem::of_column(
                        &field.name,
                        format!("longer than {BCRYPT_BYTES} bytes, the most that bcrypt takes"),
                    )
                }
                Ok(None) if field.is_key => {
                    lacks_key = true;
                    blank_key(field)
                }
                // A header's cell may be on another row of its document.
                Ok(None) if field.always_required && !(is_document && n < self.recipe.main.given) => {
                    Problem::of_column(&field.name, "required")
                }
                Ok(None) if record.had_a_secret && field.hash.is_some() => {
                    line::push(&mut batch.text, MISSING_SECRET);
                    continue;
                }
                // Only text can hold what a line must escape.
                Ok(Some(value))
                    if field.kind.is_number() || matches!(field.kind, Kind::Boolean | Kind::Date | Kind::Uuid) =>
                {
                    line::push(&mut batch.text, value);
                    continue;
                }
                Ok(Some(text))
                    if field.hash.is_none()
                        && let Some(character) = self.repertoire.lacking(text) =>
                {
                    Problem::of_cell(&field.name, text, "text with a character that the database's encoding lacks")
                        .with_detail(character.to_string())
                }
                Ok(value) => {
                    line::push(&mut batch.text, &line::cell(value));
                    continue;
                }
                Err(problem) => problem,
            };
            line::push(&mut batch.text, UNKNOWN);
            problems.extend((!is_broken).then_some(problem));
        }
        let role = match self.is_zero(&batch.text[start..]) {
            _ if lacks_key && is_broken && record.len() > self.most_cells => Role::Row,
            is_zero if lacks_key && (is_zero || self.recipe.target.skip_rows_without_key) => Role::Skipped,
            true => {
                let is_header = |name: &String| self.recipe.main.given().iter().any(|field| field.name == *name);
                problems.retain(|problem| problem.column.as_ref().is_none_or(is_header));
                Role::ZeroLine
            }
            false => Role::Row,
        };
        let is_veiled = self.width.is_some_and(|width| width.is_ragged(record));
        let place = Place { row: record.row, line: record.line, is_veiled };
        batch.rows.push(BatchRow { place, cells: start..batch.text.len(), problems, role });
    }

    fn is_zero(&self, cells: &str) -> bool {
        let is_zero = |cell: &str| cell == line::NULL || cell.bytes().all(|byte| matches!(byte, b'0' | b'.'));
        !self.amounts.is_empty() && self.amounts.iter().all(|&n| line::cells(cells).nth(n).is_some_and(is_zero))
    }
}

fn blank_key(field: &Field) -> Problem {
    let name = &field.name;
    let message = match field.fill {
        Fill::Varying | Fill::NewUuid => format!(
            "required, as rows are matched by it; to add new rows, use the mode append, \
             or leave {name} out of the mapping and match by another key"
        ),
        _ => "required, as rows are matched by it".into(),
    };
    Problem::of_column(name, message)
}
