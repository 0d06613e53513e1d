//! Steers PostgreSQL's planner. With the stale statistics of a growing table, it would read all of that for a chunk's
//! rows.

use rowlift_shared::db::Tx;
use rowlift_shared::recipe::Recipe;

/// How given rows meet their stored ones.
#[derive(Clone, Copy)]
pub enum Join {
    RowByRow,
    /// The statement fetches just the right stored rows, all at once.
    Hashed,
}

impl Join {
    fn ruled_out(self) -> [&'static str; 3] {
        match self {
            Join::RowByRow => ["enable_seqscan", "enable_mergejoin", "enable_hashjoin"],
            Join::Hashed => ["enable_seqscan", "enable_mergejoin", "enable_nestloop"],
        }
    }

    /// Where there are triggers, their queries matter more.
    pub fn insist(self, tx: &mut Tx, recipe: &Recipe) {
        if !recipe.has_side_effects() {
            self.ruled_out().iter().for_each(|choice| tx.later(&format!("SET LOCAL {choice} = off")));
        }
    }

    pub fn relent(self, tx: &mut Tx) {
        self.ruled_out().iter().for_each(|choice| tx.at_leisure(&format!("SET LOCAL {choice} TO DEFAULT")));
    }
}

/// A plan that is made for a statement's values holds copies of its arrays, and is no better for them. But the choice
/// also reaches the queries of triggers, and those of foreign keys, which would then lock every partition.
pub fn can_plan_without_values(recipe: &Recipe) -> bool {
    let mut keys = recipe.parts().flat_map(|part| part.table.foreign_keys.iter().chain(&part.table.referrers));
    !recipe.has_side_effects() && !keys.any(|key| key.other.partitioned)
}
