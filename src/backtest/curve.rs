//! Curves that never fall, fitted to measurements without assuming their shape.

/// The low bits of an `f32` that a cell ignores, which leaves 128 cells for each doubling.
const CELL_SHIFT: u32 = 16;

/// The cell of `x` on an axis that is close to logarithmic and costs one shift.
#[inline]
fn cell(x: f64) -> usize {
    ((x as f32).to_bits() >> CELL_SHIFT) as usize
}

fn middle_of(cell: usize) -> f64 {
    f64::from(f32::from_bits((cell as u32) << CELL_SHIFT | 1 << (CELL_SHIFT - 1)))
}

/// A measurement `y` at a positive `x`.
#[derive(Debug, Clone, Copy)]
pub(super) struct Point {
    pub x: f64,
    pub y: f64,
    pub weight: f64,
}

/// Neighbouring cells that share one value.
#[derive(Debug, Clone, Copy, Default)]
struct Block {
    first: usize,
    last: usize,
    sum: f64,
    weight: f64,
}

impl Block {
    fn mean(&self) -> f64 {
        self.sum / self.weight
    }
}

/// A rising function as a table, level beyond both ends.
#[derive(Debug, Clone)]
pub(super) struct Curve {
    first: usize,
    values: Vec<f64>,
}

impl Curve {
    /// The rising curve with the least weighted squared error (isotonic regression).
    pub fn fit(points: impl Iterator<Item = Point> + Clone) -> Option<Self> {
        let (first, last) =
            points.clone().map(|point| (cell(point.x), cell(point.x))).reduce(|a, b| (a.0.min(b.0), a.1.max(b.1)))?;
        let mut cells: Vec<_> =
            (0..=last - first).map(|at| Block { first: at, last: at, ..Block::default() }).collect();
        for Point { x, y, weight } in points {
            let block = &mut cells[cell(x) - first];
            (block.sum, block.weight) = (block.sum + weight * y, block.weight + weight);
        }
        let mut blocks = Vec::<Block>::new();
        for mut block in cells.into_iter().filter(|block| block.weight > 0.0) {
            while let Some(lower) = blocks.pop_if(|lower| lower.mean() >= block.mean()) {
                block = Block {
                    first: lower.first,
                    sum: lower.sum + block.sum,
                    weight: lower.weight + block.weight,
                    ..block
                };
            }
            blocks.push(block);
        }
        let mut values = Vec::<f64>::new();
        for block in blocks {
            let (from, empty) = (values.last().copied().unwrap_or(block.mean()), block.first - values.len());
            values.extend((1..=empty).map(|at| from + (block.mean() - from) * at as f64 / (empty + 1) as f64));
            values.resize(block.last + 1, block.mean());
        }
        (!values.is_empty()).then_some(Self { first, values })
    }

    /// The value at `x`.
    #[inline]
    pub fn at(&self, x: f64) -> f64 {
        self.values[cell(x).saturating_sub(self.first).min(self.values.len() - 1)]
    }

    /// The highest `x` that it covers.
    pub fn end(&self) -> f64 {
        middle_of(self.first + self.values.len() - 1)
    }

    /// The lowest `x` at which it is at least `y`.
    pub fn reaches(&self, y: f64) -> Option<f64> {
        self.values.iter().position(|value| *value >= y).map(|at| middle_of(self.first + at))
    }

    /// Continues the curve up to `end` with `beyond`, wherever that is the higher.
    pub fn extend(&mut self, end: f64, beyond: impl Fn(f64) -> f64) {
        let level = self.at(self.end());
        let cells = self.first + self.values.len()..=cell(end);
        self.values.extend(cells.map(|cell| beyond(middle_of(cell)).max(level)));
    }
}

#[cfg(test)]
mod tests {
    use proptest::prelude::*;

    use super::*;

    proptest! {
        #![proptest_config(crate::testing::seeded(64))]

        #[test]
        fn a_curve_never_falls_and_keeps_the_weighted_total(
            points in prop::collection::vec((0.5..40.0, 0.0..1.0, 0.1..9.0), 1..60),
        ) {
            let points = points.iter().map(|&(x, y, weight)| Point { x, y, weight });
            let curve = Curve::fit(points.clone()).unwrap();
            prop_assert!(curve.values.is_sorted());
            prop_assert!(points.map(|point| point.weight * (curve.at(point.x) - point.y)).sum::<f64>().abs() < 1e-9);
        }
    }
}
