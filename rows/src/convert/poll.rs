//! Settles one question about a column (its decimal mark, its date order, its currency) by the votes of its cells.

use super::Settled;

/// A column is of one sort if it has this many cells of that sort for each one of another.
const VOTES_PER_SLIP: u64 = 20;

pub struct Poll<T> {
    /// The user's answer, which no vote changes.
    given: Option<T>,
    /// The answer under which cells are being converted. Without one, each cell is taken at its word.
    current: Option<T>,
    /// In the order of their first votes.
    votes: Vec<(T, u64)>,
    /// The first cell of each sort that had two readings.
    doubts: Vec<Doubt<T>>,
}

pub struct Doubt<T> {
    assumption: Assumption<T>,
    pub value: String,
    pub line: u64,
}

/// How a cell with two readings is taken while the question is open.
#[derive(Clone, Copy, PartialEq)]
pub struct Assumption<T> {
    pub answer: T,
    /// Whether that will do if the file shows nothing. Otherwise the user is asked.
    pub safe: bool,
}

/// What the file's columns show between them.
#[derive(Clone, Copy)]
pub enum Neighbours<T> {
    Silent,
    Agree(T),
    Disagree,
}

impl<T: Copy + PartialEq> FromIterator<T> for Neighbours<T> {
    fn from_iter<I: IntoIterator<Item = T>>(answers: I) -> Self {
        answers.into_iter().fold(Self::Silent, |so_far, answer| match so_far {
            Self::Silent => Self::Agree(answer),
            Self::Agree(agreed) if agreed == answer => so_far,
            _ => Self::Disagree,
        })
    }
}

impl<T: Copy + PartialEq> Poll<T> {
    pub fn new(given: Option<T>) -> Self {
        Self { given, current: given, votes: Vec::new(), doubts: Vec::new() }
    }

    pub fn given(&self) -> Option<T> {
        self.given
    }

    /// Counts a cell that can only be read one way. Fails with the column's answer if that is another.
    #[inline]
    pub fn vote(&mut self, answer: T) -> Result<(), T> {
        match self.votes.iter_mut().find(|(candidate, _)| *candidate == answer) {
            Some((_, count)) => *count += 1,
            None => self.votes.push((answer, 1)),
        }
        self.current.filter(|current| *current != answer).map_or(Ok(()), Err)
    }

    /// Notes a cell with two readings, and says which to take for now.
    pub fn doubt(&mut self, assumption: Assumption<T>, value: &str, line: u64) -> T {
        if !self.doubts.iter().any(|doubt| doubt.assumption == assumption) {
            self.doubts.push(Doubt { assumption, value: value.to_owned(), line });
        }
        self.current.unwrap_or(assumption.answer)
    }

    /// The answers with the most votes.
    fn front(&self) -> impl Iterator<Item = T> {
        let most = self.votes.iter().map(|(_, count)| *count).max();
        self.votes.iter().filter(move |(_, count)| Some(*count) == most).map(|(answer, _)| *answer)
    }

    /// The answer with more votes than any other.
    pub fn leader(&self) -> Option<T> {
        self.front().next().filter(|_| self.front().count() == 1)
    }

    pub fn is_split(&self) -> bool {
        self.votes.len() > 1
    }

    /// The cells written the other way are too many to be slips, so those in doubt could be of either sort.
    fn is_mixed(&self) -> bool {
        let counts = || self.votes.iter().map(|(_, count)| *count);
        let most = counts().max().unwrap_or_default();
        (counts().sum::<u64>() - most) * VOTES_PER_SLIP > most
    }

    pub fn verdict(&self, neighbours: Neighbours<T>) -> Result<Option<T>, &Doubt<T>> {
        let mut doubts = self.doubts.iter();
        if self.given.is_none() && self.is_mixed() && !self.doubts.is_empty() {
            return doubts.next().map_or(Ok(None), Err);
        }
        if let Some(answer) = self.given.or(self.leader()) {
            return Ok(Some(answer));
        }
        match neighbours {
            Neighbours::Agree(answer) => Ok(Some(answer).filter(|_| self.was_asked())),
            Neighbours::Silent if self.votes.is_empty() => doubts.find(|d| !d.assumption.safe).map_or(Ok(None), Err),
            // With no cell in doubt, a tie only decides which rows are rejected.
            _ => doubts.next().map_or(Ok(self.front().next()), Err),
        }
    }

    /// The first cell with two readings.
    pub fn first_doubt(&self) -> Option<&Doubt<T>> {
        self.doubts.first()
    }

    fn was_asked(&self) -> bool {
        !self.votes.is_empty() || !self.doubts.is_empty()
    }

    pub fn guess(&mut self, neighbours: Neighbours<T>) {
        self.current = self.verdict(neighbours).ok().flatten();
        self.votes.clear();
        self.doubts.clear();
    }

    /// Takes a verdict on, and says whether every cell so far would have come out the same under it.
    pub fn adopt(&mut self, verdict: Option<T>) -> Settled {
        let answers = self.votes.iter().map(|(answer, _)| *answer);
        let mut answers = answers.chain(self.doubts.iter().map(|doubt| doubt.assumption.answer));
        let stands = answers.all(|answer| self.current.unwrap_or(answer) == verdict.unwrap_or(answer));
        self.current = verdict;
        if stands { Settled::Stands } else { Settled::ReadAgain }
    }

    /// The one answer that all cells were read by, if any cell needed one.
    pub fn outcome(&self) -> Option<T> {
        match self.doubts.iter().map(|doubt| self.current.unwrap_or(doubt.assumption.answer)).collect() {
            Neighbours::Agree(answer) => Some(answer),
            _ => self.current.filter(|_| self.was_asked()),
        }
    }
}
