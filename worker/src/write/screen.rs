//! Tests rows against checks, foreign keys and unique indexes without writing them. One query finds all bad rows of
//! a chunk, where halving would take several for each; and it is all that a check can do.

use std::collections::HashSet;

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_shared::catalog::{Column, Index, Reference};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Fill, Part, Recipe};
use rowlift_shared::sql::{all, commas, ident};
use sqlx::Row as _;

use super::judge::{Cells, Write, despite_flaws};
use super::probe::index_values;
use super::refusal::{Constraint, explain};
use crate::table::attempt::{self, Halving};
use crate::table::find::{ByIndex, Lock, printed};
use crate::table::values::{N, Values, number};
use crate::unit::{Unit, is_known};

/// The constraints that can be tested, each with the fields that it reads.
pub struct Screen<'a> {
    recipe: &'a Recipe,
    main: Vec<(Constraint<'a>, Vec<usize>)>,
    lines: Vec<(Constraint<'a>, Vec<usize>)>,
}

/// A row of a part: a write's header, or one of its lines.
struct Row<'a> {
    write: usize,
    line: Option<usize>,
    cells: &'a Cells<'a>,
}

impl<'a> Screen<'a> {
    /// A check tests what it can. An import leaves to the database whatever a trigger might mend first.
    pub fn new(recipe: &'a Recipe) -> Screen<'a> {
        let lines = recipe.lines.as_ref().map(|lines| testable(recipe, &lines.part, Some(&lines.link)));
        Screen { recipe, main: testable(recipe, &recipe.main, None), lines: lines.unwrap_or_default() }
    }

    /// For the plan: leaves out what may come to hold through the file's other rows or the target's `before`.
    pub fn before_writing(recipe: &'a Recipe) -> Screen<'a> {
        let mut screen = Screen::new(recipe);
        let may_change = |key: &Reference| recipe.target.before.is_some() || recipe.writes_to(&key.other);
        for constraints in [&mut screen.main, &mut screen.lines] {
            constraints.retain(|(constraint, _)| !matches!(constraint, Constraint::ForeignKey(key) if may_change(key)));
        }
        screen
    }

    pub fn without_unique_indexes(mut self) -> Screen<'a> {
        self.main.retain(|(constraint, _)| !matches!(constraint, Constraint::Unique(_)));
        self
    }

    pub fn is_empty(&self) -> bool {
        self.main.is_empty() && self.lines.is_empty() && self.recipe.lines.is_none()
    }

    /// The problems of each write.
    pub async fn test(&self, tx: &mut Tx, writes: &[Write<'_>]) -> Result<Vec<Vec<Problem>>> {
        let mut problems = vec![Vec::new(); writes.len()];
        let mut halving = Halving::of(if self.is_empty() { 0 } else { writes.len() });
        while let Some(stretch) = halving.take() {
            attempt::begin_in_usual_zone(tx, self.recipe);
            let found = self.test_together(tx, &writes[stretch.clone()]).await;
            match attempt::abandon(tx, found)? {
                Ok(found) => found.into_iter().for_each(|(n, problem)| problems[stretch.start + n].push(problem)),
                // A condition can itself fail on a row, as by dividing by zero.
                Err(error) => {
                    if let Some(n) = halving.blame(stretch) {
                        problems[n].push(explain(self.recipe, &writes[n], &error));
                    }
                }
            }
        }
        Ok(problems)
    }

    /// Adds what else is wrong with each of these rejected units, so that one round of fixing is enough.
    pub async fn complete(&self, tx: &mut Tx, rejected: &mut [(&Unit<'_>, Vec<Problem>)]) -> Result<()> {
        let drafts =
            rejected.iter_mut().filter_map(|(unit, problems)| Some((despite_flaws(self.recipe, unit)?, problems)));
        let (writes, problems): (Vec<Write>, Vec<_>) = drafts.unzip();
        problems.into_iter().zip(self.test(tx, &writes).await?).for_each(|(problems, more)| problems.extend(more));
        Ok(())
    }

    async fn test_together(&self, tx: &mut Tx, writes: &[Write<'_>]) -> Result<Vec<(usize, Problem)>> {
        let numbered = || writes.iter().enumerate();
        let headers: Vec<Row> =
            numbered().map(|(n, write)| Row { write: n, line: None, cells: &write.after }).collect();
        let mut found = test_part(tx, self.recipe, &self.recipe.main, &self.main, writes, &headers).await?;
        if let Some(lines) = &self.recipe.lines {
            let mut rows = Vec::new();
            for (write, Write { lines, .. }) in numbered() {
                rows.extend(lines.iter().flatten().enumerate().map(|(n, cells)| Row { write, line: Some(n), cells }));
            }
            found.extend(test_part(tx, self.recipe, &lines.part, &self.lines, writes, &rows).await?);
            let referred = super::lines::referred_to(tx, lines, writes).await?;
            found.extend(referred.into_iter().map(|(n, reason)| (n, Problem::of_row(reason.to_string()))));
        }
        found.dedup();
        Ok(found)
    }
}

/// `link` is given for the part of a document's lines.
fn testable<'a>(recipe: &Recipe, part: &'a Part, link: Option<&Reference>) -> Vec<(Constraint<'a>, Vec<usize>)> {
    let table = &part.table;
    let is_check = recipe.options.is_check();
    let is_always_mended = table.triggers_before_insert && (link.is_some() || table.triggers_before_update);
    if !is_check && (is_always_mended || table.has_rules) {
        return Vec::new();
    }
    let keys = table.foreign_keys.iter().filter(|key| {
        key.other.is_fully_visible()
            && !key.is_unenforced
            && (is_check || !(key.deferrable && recipe.has_side_effects()))
            && link.is_none_or(|link| link.name != key.name)
    });
    // The target's `before` may add partitions.
    let partitioning = table.partitioning.as_ref().filter(|_| is_check || recipe.target.before.is_none());
    // PostgreSQL hashes only a column's very type, and given rows have the one beneath a domain.
    let is_domain = |name: &String| table.column(name).is_some_and(|column| column.declared_type != column.sql_type);
    let partitioning =
        partitioning.filter(|by| !(by.sql.contains("satisfies_hash_partition") && by.columns.iter().any(is_domain)));
    let unique = table.indexes.iter().filter_map(|index| match link {
        None => recipe.matching_key().is_none_or(|key| key.names != index.names).then_some(Constraint::Unique(index)),
        Some(link) => link.is_within(index).then_some(Constraint::UniqueInDocument(index)),
    });
    // These are seldom broken, so an import leaves them to the database.
    let holds_back = |key: &&Reference| {
        link.is_none()
            && !key.follows
            && !key.is_unenforced
            && key.other.is_fully_visible()
            && !recipe.writes_to(&key.other)
    };
    let only_in_a_check = (table.referrers.iter().filter(holds_back).map(Constraint::Referrer))
        .chain(table.columns.iter().filter(|column| column.computed.is_some()).map(Constraint::Computed));
    let tests_defaults = is_check && table.keeps_defaults() && recipe.target.before.is_none();
    let fields_of = |constraint: Constraint| {
        let mut columns = constraint.columns(part);
        // A new header has no id yet, and all of its lines will have the same.
        let is_link = |column: &String| link.is_some_and(|link| link.columns.contains(column));
        columns.retain(|column| !(matches!(constraint, Constraint::UniqueInDocument(_)) && is_link(column)));
        part.positions(&columns)
    };
    (table.checks.iter().map(Constraint::Check))
        .chain(partitioning.map(|_| Constraint::Partitioning))
        .chain(keys.map(Constraint::ForeignKey))
        .chain(unique)
        .chain(only_in_a_check.filter(|_| is_check))
        .filter_map(|constraint| Some((constraint, fields_of(constraint)?)))
        .filter(|(_, fields)| {
            fields.iter().any(|&n| n < part.given || tests_defaults && part.fields[n].fill != Fill::Varying)
        })
        .collect()
}

async fn test_part(
    tx: &mut Tx,
    recipe: &Recipe,
    part: &Part,
    constraints: &[(Constraint<'_>, Vec<usize>)],
    writes: &[Write<'_>],
    rows: &[Row<'_>],
) -> Result<Vec<(usize, Problem)>> {
    let applies = |row: &Row, (constraint, fields): &(Constraint, Vec<usize>)| {
        let write = &writes[row.write];
        // The row that it refers to may be yet to be written.
        let is_to_parent = matches!(constraint, Constraint::ForeignKey(key) if key.other.sql == part.table.relation.sql)
            && write.unit.parents().iter().any(|parent| fields.contains(&parent.field));
        let is_new = row.line.is_some() || write.is_new;
        let may_be_mended = if is_new { part.table.triggers_before_insert } else { part.table.triggers_before_update };
        // Before a document is written, its lines lack their link.
        let lacks_link = |&n: &usize| {
            row.line.is_some() && recipe.lines.iter().any(|of| of.link.columns.contains(&part.fields[n].column.name))
        };
        let may_be_broken_already = matches!(constraint, Constraint::Check(check) if check.spares_older_rows);
        (is_new || write.touches(fields) || may_be_broken_already && !may_be_mended)
            && fields.iter().all(|n| is_known(&row.cells[*n]) && !lacks_link(n))
            && !is_to_parent
            && (recipe.options.is_check() || !may_be_mended)
    };
    let (mut broken, mut selects, mut fields) = (Vec::new(), Vec::new(), Vec::<usize>::new());
    for (number, tested) in
        constraints.iter().enumerate().filter(|(_, tested)| rows.iter().any(|row| applies(row, tested)))
    {
        let breach = match tested.0 {
            Constraint::Check(check) => format!("({}) IS FALSE", check.condition.sql),
            Constraint::Partitioning => {
                format!("({}) IS NOT TRUE", all(part.table.partitioning.iter().map(|by| &by.sql)))
            }
            Constraint::ForeignKey(key) => {
                let columns = commas(key.columns.iter().map(|column| ident(column)));
                let most_blanks = if key.matches_fully { key.columns.len() - 1 } else { 0 };
                format!("num_nulls({columns}) <= {most_blanks} AND NOT {}", key.finds_its_row())
            }
            // The column has to be worked out even where it may be NULL.
            Constraint::Computed(column) => format!("num_nulls({}) > {}", column.sql(), u8::from(!column.not_null)),
            Constraint::Referrer(key) => {
                broken.extend(held_back(tx, part, key, writes).await?.into_iter().map(|row| (row, number)));
                continue;
            }
            Constraint::Unique(index) => {
                broken
                    .extend(held_by_others(tx, part, index, writes, rows).await?.into_iter().map(|row| (row, number)));
                continue;
            }
            Constraint::UniqueInDocument(index) => {
                let repeated = repeated_in_document(tx, part, index, &tested.1, rows).await?;
                broken.extend(repeated.into_iter().map(|row| (row, number)));
                continue;
            }
        };
        selects.push(format!("SELECT {N}, {number} FROM given referring WHERE {breach}"));
        fields.extend(&tested.1);
    }
    if !selects.is_empty() {
        fields.sort_unstable();
        fields.dedup();
        let columns: Vec<&Column> = fields.iter().map(|&n| &part.fields[n].column).collect();
        let given = Values::of(&columns, rows, |row, n| &row.cells[fields[n]])?;
        let sql = format!("WITH given AS {} {}", given.sql_with_computed(&part.table), selects.join(" UNION ALL "));
        for row in given.fetch(tx, sql).await? {
            broken.push((number(&row)?, row.try_get::<i32, _>(1)? as usize));
        }
    }
    broken.sort_unstable();
    let problem = |(row, constraint): (&Row, Constraint)| {
        let place = row.line.and_then(|line| writes[row.write].unit.places().nth(line));
        let problem = constraint.problem(part, row.cells);
        (row.write, if let Some(place) = place { problem.with_detail(format!("line {}", place.line)) } else { problem })
    };
    let broken = broken.into_iter().filter(|&(row, number)| applies(&rows[row], &constraints[number]));
    Ok(broken.map(|(row, number)| (&rows[row], constraints[number].0)).map(problem).collect())
}

/// The writes to whose stored values the rows of another table refer by `key`.
async fn held_back(tx: &mut Tx, part: &Part, key: &Reference, writes: &[Write<'_>]) -> Result<Vec<usize>> {
    let given = index_values(part, &key.columns, writes, |write, n| write.before(n))?;
    let sql = format!(
        "SELECT {N} FROM {} referred WHERE {}",
        given.sql_with_computed(&part.table),
        key.is_referred_to("true")
    );
    given.fetch(tx, sql).await?.iter().map(number).collect()
}

/// The rows whose value in `index` a stored row other than their own has.
async fn held_by_others(
    tx: &mut Tx,
    part: &Part,
    index: &Index,
    writes: &[Write<'_>],
    rows: &[Row<'_>],
) -> Result<Vec<usize>> {
    let own: Vec<usize> = (0..part.fields.len()).filter(|&n| part.fields[n].is_key).collect();
    let select = printed(own.iter().map(|&n| &part.fields[n].column).chain(&Column::address()[..1]));
    let given = index_values(part, &index.all_columns(), rows, |row, n| &row.cells[n])?;
    let holders = ByIndex { table: &part.table, index, select: &select, lock: Lock::None, given_inside: true };
    let is_own = |row: &Row, holder: &str| {
        let write = &writes[row.write];
        !write.is_new && own.iter().zip(line::cells(holder)).all(|(&n, cell)| write.before(n) == cell)
    };
    Ok(holders
        .find(tx, given)
        .await?
        .into_iter()
        .filter(|(n, holder)| !is_own(&rows[*n], holder))
        .map(|(n, _)| n)
        .collect())
}

/// The lines that an earlier line of their document equals in `index`. `fields` are its columns without the link.
async fn repeated_in_document(
    tx: &mut Tx,
    part: &Part,
    index: &Index,
    fields: &[usize],
    rows: &[Row<'_>],
) -> Result<Vec<usize>> {
    let columns: Vec<&Column> = fields.iter().map(|&n| &part.fields[n].column).collect();
    let is_link = |name: &String| part.position(name).is_some_and(|n| !fields.contains(&n));
    let parts = index.parts.iter().filter(|own| !own.column.as_ref().is_some_and(is_link));
    let parts: Vec<String> = parts.map(|own| own.collated()).collect();
    let filled = parts.iter().filter(|_| !index.nulls_equal).map(|own| format!("{own} IS NOT NULL"));
    let given = Values::of(&columns, rows, |row, n| &row.cells[fields[n]])?;
    let sql = format!(
        "SELECT {N}, dense_rank() OVER (ORDER BY {}) FROM {} given WHERE {} ORDER BY 1",
        commas(parts.iter().map(String::as_str).chain(["0::integer"])),
        given.sql_with_computed(&part.table),
        all(filled.chain(index.condition.iter().map(|condition| condition.sql.clone()))),
    );
    let (mut seen, mut repeated) = (HashSet::new(), Vec::new());
    for ranked in given.fetch(tx, sql).await? {
        let (row, value) = (number(&ranked)?, ranked.try_get::<i64, _>(1)?);
        repeated.extend((!seen.insert((rows[row].write, value))).then_some(row));
    }
    Ok(repeated)
}
