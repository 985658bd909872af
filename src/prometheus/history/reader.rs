//! Range queries in pieces that every server accepts, read into columns.

use crate::prometheus::Error;
use crate::prometheus::answer::Series;
use crate::prometheus::client::Client;
use crate::prometheus::promql::Grid;

/// Prometheus refuses more than 11,000 steps. Half of that also keeps each query short.
const CHUNK_STEPS: usize = 5040;
/// How many steps times replicas one answer should hold, which keeps it to some ten megabytes.
const CHUNK_POINTS: usize = 100_000;

/// A value, or none, for each step.
pub type Column = Vec<Option<f64>>;

#[derive(Debug, Clone, Copy)]
pub struct Reader<'a> {
    client: &'a Client,
    pub grid: Grid,
    chunk_steps: usize,
}

impl<'a> Reader<'a> {
    pub fn new(client: &'a Client, grid: Grid) -> Self {
        Self { client, grid, chunk_steps: CHUNK_STEPS }
    }

    /// Shortens the chunks for a workload with many pods, each of which has its own series.
    pub fn expect_replicas(&mut self, most: Option<u32>) {
        self.chunk_steps = (CHUNK_POINTS / most.unwrap_or(1).max(1) as usize).clamp(60, CHUNK_STEPS);
    }

    /// A reader for each chunk.
    pub fn chunks(&self) -> impl Iterator<Item = Self> {
        self.grid.chunks(self.chunk_steps).map(|grid| Self { grid, ..*self })
    }

    /// Hands `take` each series of `query`, chunk after chunk.
    pub async fn each(&self, query: &str, mut take: impl FnMut(&Series)) -> Result<(), Error> {
        for chunk in self.chunks() {
            self.client.range(query, chunk.grid, &mut take).await?;
        }
        Ok(())
    }

    /// The steps at which `series` has a value.
    pub fn steps(&self, series: &Series) -> impl Iterator<Item = (usize, f64)> {
        series.points().filter_map(|(time, value)| Some((self.grid.index(time)?, value)))
    }

    /// The values of a query that gives one series; all absent without a query.
    pub async fn column(&self, query: Option<String>) -> Result<Column, Error> {
        let mut column = vec![None; self.grid.len];
        if let Some(query) = query {
            self.each(&query, |series| self.steps(series).for_each(|(step, value)| column[step] = Some(value))).await?;
        }
        Ok(column)
    }

    /// Like [`Self::column`] for a value that changes slowly: it is read every five minutes, and holds meanwhile.
    pub async fn slow_column(&self, query: Option<String>) -> Result<Column, Error> {
        let stride = (300 / self.grid.step).max(1);
        let step = self.grid.step * stride;
        let lead = (self.grid.start.rem_euclid(step) / self.grid.step) as usize;
        let len = (lead + self.grid.len).div_ceil(stride as usize);
        let grid = Grid { start: self.grid.start - self.grid.start.rem_euclid(step), step, len };
        let sparse = Self { grid, chunk_steps: CHUNK_STEPS, ..*self }.column(query).await?;
        Ok((0..self.grid.len).map(|index| sparse[(lead + index) / stride as usize]).collect())
    }
}
