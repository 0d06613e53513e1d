//! Tests rows against checks, foreign keys and unique indexes without writing them. One query finds all bad rows of
//! a chunk, where halving would take several for each; and it is all that a check can do.

use anyhow::Result;
use rowlift_rows::line;
use rowlift_rows::problem::Problem;
use rowlift_shared::catalog::{Column, Index, Reference};
use rowlift_shared::db::Tx;
use rowlift_shared::recipe::{Part, Recipe};
use rowlift_shared::sql::{all, ident};
use sqlx::Row as _;

use super::judge::{Cells, Write};
use super::probe::index_values;
use super::refusal::{Constraint, explain};
use crate::table::attempt::{self, Halving};
use crate::table::find::{ByIndex, Lock, printed};
use crate::table::values::{N, Values, number};
use crate::unit::is_known;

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

    /// Only what holds or fails whatever the file's other rows do.
    pub fn of_single_rows(recipe: &'a Recipe) -> Screen<'a> {
        let mut screen = Screen::new(recipe);
        screen.main.retain(|(constraint, _)| match constraint {
            Constraint::ForeignKey(key) => key.other.sql != recipe.main.table.relation.sql,
            other => !matches!(other, Constraint::Unique(_)),
        });
        screen
    }

    pub fn is_empty(&self) -> bool {
        self.main.is_empty() && self.lines.is_empty() && self.recipe.lines.is_none()
    }

    /// The problems of each write.
    pub async fn test(&self, tx: &mut Tx, writes: &[Write<'_>]) -> Result<Vec<Vec<Problem>>> {
        let mut problems = vec![Vec::new(); writes.len()];
        let mut halving = Halving::of(if self.is_empty() { 0 } else { writes.len() });
        while let Some(stretch) = halving.take() {
            attempt::begin_reading(tx, self.recipe);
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

    async fn test_together(&self, tx: &mut Tx, writes: &[Write<'_>]) -> Result<Vec<(usize, Problem)>> {
        let numbered = || writes.iter().enumerate();
        let headers: Vec<Row> =
            numbered().map(|(n, write)| Row { write: n, line: None, cells: &write.after }).collect();
        let mut found = test_part(tx, &self.recipe.main, &self.main, writes, &headers).await?;
        if let Some(lines) = &self.recipe.lines {
            let mut rows = Vec::new();
            for (write, Write { lines, .. }) in numbered() {
                rows.extend(lines.iter().flatten().enumerate().map(|(n, cells)| Row { write, line: Some(n), cells }));
            }
            found.extend(test_part(tx, &lines.part, &self.lines, writes, &rows).await?);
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
    if !is_check && (table.has_before_triggers || table.has_rules) {
        return Vec::new();
    }
    let keys = table.foreign_keys.iter().filter(|key| {
        key.other.is_fully_visible()
            && (is_check || !recipe.has_side_effects())
            && link.is_none_or(|link| link.name != key.name)
    });
    // A document's own stored lines would be in the way of its new ones.
    let is_key = |index: &Index| recipe.matching_key().is_some_and(|key| key.names == index.names);
    let unique = table.indexes.iter().filter(|index| link.is_none() && !is_key(index));
    (table.checks.iter().map(Constraint::Check))
        .chain(table.partitioning.as_ref().map(|_| Constraint::Partitioning))
        .chain(keys.map(Constraint::ForeignKey))
        .chain(unique.map(Constraint::Unique))
        .filter_map(|constraint| Some((constraint, part.positions(&constraint.columns(part))?)))
        .filter(|(_, fields)| fields.iter().any(|&n| n < part.given))
        .collect()
}

async fn test_part(
    tx: &mut Tx,
    part: &Part,
    constraints: &[(Constraint<'_>, Vec<usize>)],
    writes: &[Write<'_>],
    rows: &[Row<'_>],
) -> Result<Vec<(usize, Problem)>> {
    let applies = |row: &Row, (constraint, fields): &(Constraint, Vec<usize>)| {
        let write = &writes[row.write];
        // The row that it refers to may be yet to be written.
        let is_to_parent = matches!(constraint, Constraint::ForeignKey(key) if key.other.sql == part.table.relation.sql)
            && !write.unit.parents().is_empty();
        (row.line.is_some() || write.touches(fields))
            && fields.iter().all(|&n| is_known(&row.cells[n]))
            && !is_to_parent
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
                let pairs = key.columns.iter().zip(&key.other_columns);
                let equal = all(pairs.map(|(own, other)| format!("other.{} = given.{}", ident(other), ident(own))));
                let filled = all(key.columns.iter().map(|column| format!("{} IS NOT NULL", ident(column))));
                format!("{filled} AND NOT EXISTS (SELECT FROM {} other WHERE {equal})", key.other.only())
            }
            Constraint::Unique(index) => {
                broken
                    .extend(held_by_others(tx, part, index, writes, rows).await?.into_iter().map(|row| (row, number)));
                continue;
            }
        };
        selects.push(format!("SELECT {N}, {number} FROM given WHERE {breach}"));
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
        let before = writes[row.write].before.as_ref();
        before.is_some_and(|before| own.iter().zip(line::cells(holder)).all(|(&n, cell)| before[n] == cell))
    };
    Ok(holders
        .find(tx, given)
        .await?
        .into_iter()
        .filter(|(n, holder)| !is_own(&rows[*n], holder))
        .map(|(n, _)| n)
        .collect())
}
