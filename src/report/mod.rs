//! Self-contained HTML pages to send to a team. Every text in them is escaped, and none runs a script.

pub mod backtest;
mod chart;
pub mod scan;

use maud::{DOCTYPE, Html, html};

/// A whole page that loads nothing from anywhere.
fn page(title: &str, body: &Html) -> String {
    let page = html! {
        (DOCTYPE)
        html lang="en" {
            head {
                meta charset="utf-8";
                meta name="viewport" content="width=device-width, initial-scale=1";
                meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'";
                title { (title) }
                style { (Html::from_already_escaped_const(include_str!("style.css"))) }
            }
            body {
                h1 { (title) }
                (body)
                footer { "Made by cbr " (env!("CARGO_PKG_VERSION")) }
            }
        }
    };
    page.into_string()
}

/// A table whose `numeric` columns are aligned to the right.
fn table<const N: usize>(
    header: [&str; N],
    numeric: std::ops::Range<usize>,
    rows: impl IntoIterator<Item = [String; N]>,
) -> Html {
    html! {
        div.scrolls { table {
            thead { tr { @for (column, name) in header.iter().enumerate() { th.number[numeric.contains(&column)] { (name) } } } }
            tbody { @for row in rows {
                tr { @for (column, cell) in row.iter().enumerate() { td.number[numeric.contains(&column)] { (cell) } } }
            } }
        } }
    }
}
