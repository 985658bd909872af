//! Figures beside their targets, as Markdown.

use std::ops::RangeBounds;

use cbr::units::round_for_display;

/// A row for each measure, and a column for each size or period at which it was taken.
#[derive(Default)]
pub struct Table {
    columns: Vec<String>,
    rows: Vec<Row>,
    pub missed: usize,
}

struct Row {
    measure: &'static str,
    target: &'static str,
    cells: Vec<String>,
}

/// Three significant digits, with commas between the thousands.
pub fn figure(number: f64) -> String {
    if number < 1000.0 {
        return round_for_display(number).to_string();
    }
    let unit = 10_u64.pow((number as u64).ilog10() - 2);
    indicatif::HumanCount((number / unit as f64).round() as u64 * unit).to_string()
}

impl Table {
    /// Begins the column that the next figures go into.
    pub fn column(&mut self, title: String) {
        self.columns.push(title);
    }

    pub fn note(&mut self, measure: &'static str, value: f64) {
        self.set(measure, "", figure(value));
    }

    /// `target` words the `allowed` range, which may differ from column to column.
    pub fn check(&mut self, measure: &'static str, value: f64, target: &'static str, allowed: impl RangeBounds<f64>) {
        let is_met = allowed.contains(&value);
        self.missed += usize::from(!is_met);
        self.set(measure, target, figure(value) + if is_met { "" } else { " (missed)" });
    }

    fn set(&mut self, measure: &'static str, target: &'static str, cell: String) {
        let place = self.rows.iter().position(|row| row.measure == measure).unwrap_or_else(|| {
            self.rows.push(Row { measure, target, cells: Vec::new() });
            self.rows.len() - 1
        });
        let cells = &mut self.rows[place].cells;
        cells.resize(self.columns.len() - 1, String::new());
        cells.push(cell);
    }

    pub fn print(&mut self) {
        println!("\n| | {} | Target |\n|---|{}---|", self.columns.join(" | "), "--:|".repeat(self.columns.len()));
        for Row { measure, target, cells } in &mut self.rows {
            cells.resize(self.columns.len(), String::new());
            println!("| {measure} | {} | {target} |", cells.join(" | "));
        }
    }
}
