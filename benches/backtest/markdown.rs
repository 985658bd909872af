//! Results as they go into the docs.

/// Prints a table whose column names are separated by `|`.
pub fn table(title: &str, header: &str, rows: impl IntoIterator<Item = Vec<String>>) {
    let mut table = comfy_table::Table::new();
    table.load_style(comfy_table::presets::ASCII_MARKDOWN).set_header(header.split('|')).add_rows(rows);
    println!("\n{title}:\n\n{table}");
}

pub fn percent(share: f64) -> String {
    format!("{:.2}%", 100.0 * share)
}
