//! The operator's own PromQL, in place of the detected queries.

use std::collections::BTreeMap;
use std::sync::LazyLock;

use regex::{Captures, Regex};
use strum::VariantNames;

use super::answer::Series;
use super::client::Client;
use super::promql::{escape_string, one_of};
use super::{Error, Missing, Target};
use crate::input::Invalid;

const MAX_QUERY_BYTES: usize = 16 << 10;
/// Tells apart the answers of queries that travel in one request.
const TAG: &str = "cbr_query";

/// What a custom query may measure.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, strum::Display, strum::EnumString, VariantNames)]
#[strum(serialize_all = "kebab-case")]
pub enum Signal {
    Requests,
    Errors,
    Latency,
    Violations,
    Backlog,
    QueueAge,
}

/// Checks the names and the shape of a workload's custom queries.
pub fn check_queries(queries: &BTreeMap<String, String>) -> Result<(), Invalid> {
    queries.iter().try_for_each(|(name, query)| {
        let invalid = |cause: String| Invalid::new(format!("queries.{name}"), cause);
        name.parse::<Signal>().map_err(|_| invalid(format!("the signals are {}", Signal::VARIANTS.join(", "))))?;
        if query.len() > MAX_QUERY_BYTES {
            return Err(invalid(format!("longer than the limit of {} KiB", MAX_QUERY_BYTES >> 10)));
        }
        is_enclosed(query).then_some(()).ok_or_else(|| invalid(UNBALANCED.to_owned()))
    })
}

const UNBALANCED: &str = "has unbalanced parentheses or quotes";

/// Whether `query` stays within parentheses put around it, and so cannot touch another workload's answer.
fn is_enclosed(query: &str) -> bool {
    let (mut depth, mut chars) = (0usize, query.chars());
    while let Some(c) = chars.next() {
        match c {
            '(' => depth += 1,
            ')' if depth == 0 => return false,
            ')' => depth -= 1,
            '#' => _ = chars.find(|c| matches!(c, '\n' | '\r')),
            '"' | '\'' | '`' => loop {
                match chars.next() {
                    None => return false,
                    Some('\\') if c != '`' => _ = chars.next(),
                    Some(next) if next == c => break,
                    Some(_) => {}
                }
            },
            _ => {}
        }
    }
    depth == 0
}

/// The custom queries of `target` with their placeholders filled, in the order in which they apply.
pub fn queries_of(target: &Target, cluster: Option<&str>, window: u32) -> Vec<(Signal, String)> {
    static PLACEHOLDER: LazyLock<Regex> =
        LazyLock::new(|| Regex::new(r"\$(namespace|workload|pods|cluster|window)\b").expect("a fixed pattern"));
    let fill = |found: &Captures| match &found[1] {
        "namespace" => escape_string(&target.namespace),
        "workload" => escape_string(&target.name),
        "pods" => escape_string(&one_of(target.pod_names())),
        "cluster" => escape_string(cluster.unwrap_or_default()),
        _ => format!("{window}s"),
    };
    let filled =
        |(name, query): (&String, &String)| Some((name.parse().ok()?, PLACEHOLDER.replace_all(query, fill).into()));
    let mut queries: Vec<(Signal, String)> = target.settings.queries.iter().filter_map(filled).collect();
    queries.sort();
    queries
}

/// The one number in the answer to a custom query.
fn only_value(answer: &[&Series]) -> Result<f64, Missing> {
    match answer {
        [] => Err(nothing()),
        [series] => series.value().ok_or_else(|| Missing::Custom("gave NaN, an infinite or a negative value".into())),
        many => Err(several(many.len())),
    }
}

pub fn nothing() -> Missing {
    Missing::Custom("found no series".to_owned())
}

pub fn several(count: usize) -> Missing {
    Missing::Custom(format!("gave {count} series; add them up with sum()"))
}

/// Joins `queries` with `or`, as a balanced tree because the server copies each side's series.
fn union(queries: &[(usize, &str)]) -> String {
    if let [(tag, query)] = queries {
        // The line break ends a trailing comment.
        return format!("label_replace(({query}\n), \"{TAG}\", \"{tag}\", \"\", \"\")");
    }
    let (left, right) = queries.split_at(queries.len() / 2);
    format!("({} or {})", union(left), union(right))
}

/// Evaluates all `queries` in one request. If the server rejects it, halves are tried until the faulty ones are alone.
pub async fn evaluate(client: &Client, queries: &[&str]) -> Result<Vec<Result<f64, Missing>>, Error> {
    let mut results = vec![Err(Missing::Custom(UNBALANCED.to_owned())); queries.len()];
    let sound: Vec<_> = queries.iter().copied().enumerate().filter(|(_, query)| is_enclosed(query)).collect();
    let mut waiting = vec![&sound[..]];
    while let Some(batch) = waiting.pop().filter(|batch| !batch.is_empty()) {
        match (client.instant(&union(batch), None).await, batch) {
            (Err(Error::Rejected(why) | Error::TooLarge(why)), [(tag, _)]) => {
                results[*tag] = Err(Missing::Rejected(why));
            }
            (Err(Error::Rejected(_) | Error::TooLarge(_)), _) => waiting.extend(batch.chunks(batch.len().div_ceil(2))),
            (answer, _) => {
                let answer = answer?;
                let mut by_tag: BTreeMap<&str, Vec<&Series>> = BTreeMap::new();
                for series in &answer {
                    by_tag.entry(series.labels.get(TAG)).or_default().push(series);
                }
                for (tag, _) in batch {
                    results[*tag] = only_value(by_tag.get(tag.to_string().as_str()).map_or(&[], Vec::as_slice));
                }
            }
        }
    }
    Ok(results)
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::settings::WorkloadSettings;

    fn queries(name: &str, query: &str) -> BTreeMap<String, String> {
        [(name.to_owned(), query.to_owned())].into()
    }

    #[test]
    fn placeholders_are_filled_once_and_escaped() {
        let queries = queries("backlog", r#"rate(x{ns="$namespace",q="$workload"}[$window]) # $workloads"#);
        let settings = WorkloadSettings { queries, ..WorkloadSettings::default() };
        let target = Target { namespace: "$workload".into(), name: "a\"b".into(), settings, ..Target::default() };
        let expected = r#"rate(x{ns="$workload",q="a\"b"}[90s]) # $workloads"#;
        assert_eq!(queries_of(&target, None, 90), [(Signal::Backlog, expected.to_owned())]);
    }

    #[test]
    fn a_query_that_would_leave_its_parentheses_is_refused() {
        for query in ["a) or (b", "sum(a", "a{b=\"c}", "(a # )"] {
            assert!(check_queries(&queries("backlog", query)).is_err(), "{query}");
        }
        for query in ["sum(a{b=\")\\\"\"})", "a{b=~`\\`} # it's fine :)"] {
            assert_eq!(check_queries(&queries("backlog", query)), Ok(()));
        }
    }

    #[test]
    fn an_unknown_signal_is_named_with_the_known_ones() {
        let invalid = check_queries(&queries("rps", "a")).unwrap_err();
        assert_eq!(invalid.field, "queries.rps");
        assert!(invalid.cause.contains("requests, errors"));
    }
}
