//! Running trials on every core, and printing the results.

use std::sync::Mutex;

use cbr::simulation::Score;

use crate::trial::Trial;

/// The result of `work` on each trial, in order. The longest start first, so that no core waits at the end.
pub fn each<T: Send>(trials: &[Trial], work: impl Fn(&Trial) -> T + Sync) -> Vec<T> {
    let mut queue: Vec<_> = (0..trials.len()).collect();
    queue.sort_by_key(|index| trials[*index].demand.rates.len());
    let (queue, results) = (Mutex::new(queue), Mutex::new(Vec::new()));
    let next = || queue.lock().unwrap().pop();
    // Plain threads, because a rayon worker that waits for a sweep would start another trial meanwhile.
    std::thread::scope(|scope| {
        for _ in 0..rayon::current_num_threads() {
            scope.spawn(|| {
                while let Some(index) = next() {
                    let result = work(&trials[index]);
                    results.lock().unwrap().push((index, result));
                }
            });
        }
    });
    let mut results = results.into_inner().unwrap();
    results.sort_by_key(|(index, _)| *index);
    results.into_iter().map(|(_, result)| result).collect()
}

/// Prints a table whose column names are separated by `|`.
pub fn table(title: &str, header: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::NOTHING).set_header(header.split('|')).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    println!("\n== {title}\n{}", table.trim_fmt());
}

/// Prints a table with one row for each trial.
pub fn by_trial<T>(title: &str, header: &str, trials: &[Trial], results: &[T], cells: impl Fn(&T) -> Vec<String>) {
    let rows = trials.iter().zip(results).map(|(trial, result)| [trial.labels(), cells(result)].concat());
    table(title, &format!("trace|model|{header}"), rows);
}

/// Prints a figure beside its target.
pub fn target(measure: &str, figure: f64, at_most: f64) {
    let verdict = if figure <= at_most { "met   " } else { "MISSED" };
    println!("{verdict} {measure}: {} (at most {at_most})", cbr::units::round_for_display(figure));
}

pub fn ratio(ratio: f64) -> String {
    format!("{ratio:.2}")
}

pub fn whole(number: f64) -> String {
    format!("{number:.0}")
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}

pub fn over_limit(score: &Score) -> String {
    percent(score.violation_share())
}
