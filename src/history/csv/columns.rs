//! Choosing the column for each role.

use std::str::FromStr;

use strum::VariantArray;

use super::role::{Role, Words, percentile_in};
use super::unit::{Scope, Unit};
use crate::input::header_key;
use crate::situation::Sla;

/// The user's word on one role: `ROLE=HEADER`, `ROLE=HEADER:UNIT`, or `ROLE=none`.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct ColumnChoice {
    role: Role,
    header: String,
}

impl FromStr for ColumnChoice {
    type Err = String;

    fn from_str(text: &str) -> Result<Self, String> {
        let (role, header) = text.split_once('=').ok_or("write it as ROLE=HEADER, such as latency=p95:ms")?;
        let role = role.trim().replace('_', "-").parse().map_err(|_| {
            let roles: Vec<_> = Role::VARIANTS.iter().map(Role::to_string).collect();
            format!("{role:?} is not a role; the roles are {}", roles.join(", "))
        })?;
        Ok(Self { role, header: header.trim().to_owned() })
    }
}

impl ColumnChoice {
    /// The header that it names for the time, if it is about the time.
    pub(super) fn time_header(&self) -> Option<&str> {
        (self.role == Role::Time).then_some(&self.header)
    }

    /// Whether this may name the header whose key is `key`.
    pub(super) fn mentions(&self, key: &str) -> bool {
        self.spellings().any(|(header, _)| header_key(header) == key)
    }

    /// A header may hold a colon itself, so the whole text is tried first.
    fn spellings(&self) -> impl Iterator<Item = (&str, &str)> {
        std::iter::once((self.header.as_str(), "")).chain(self.header.rsplit_once(':'))
    }

    fn resolve(&self, headers: &[String]) -> Result<Option<Column>, String> {
        let role = self.role;
        let position = |name: &str| {
            let exact = headers.iter().position(|header| header == name);
            exact.or_else(|| headers.iter().position(|header| header_key(header) == header_key(name)))
        };
        let found =
            self.spellings().find_map(|(name, unit)| Some((position(name).filter(|_| !name.is_empty())?, unit)));
        let Some((index, stated)) = found else {
            return match self.header.as_str() {
                "" | "none" => Ok(None),
                header => Err(format!("--column {role}: no column is called {header:?}; there are {}", list(headers))),
            };
        };
        let words = Words::of(stated);
        let (unit, scope) = (Unit::named(role, &words), Scope::named(role, &words));
        if !stated.is_empty() && unit.is_none() && scope.is_none() {
            return Err(format!("--column {role}: {stated:?} is not a unit; use {}", Unit::choices(role)));
        }
        let column = Column::new(role, index, &headers[index]);
        Ok(Some(Column { unit: unit.or(column.unit), scope: scope.or(column.scope), ..column }))
    }
}

/// A column with its role, and as much of its unit as the header or the user states.
#[derive(Debug, Clone)]
pub(super) struct Column {
    pub role: Role,
    pub index: usize,
    pub header: String,
    pub unit: Option<Unit>,
    pub scope: Option<Scope>,
}

impl Column {
    fn new(role: Role, index: usize, header: &str) -> Self {
        let words = Words::of(header);
        Self {
            role,
            index,
            header: header.to_owned(),
            unit: Unit::named(role, &words),
            scope: Scope::named(role, &words),
        }
    }

    /// The flag that chooses this column, with `suffix` after the header, ready for a shell.
    pub fn flag(&self, suffix: &str) -> String {
        let choice = format!("{}={}{suffix}", self.role, self.header);
        if choice.chars().all(|c| c.is_ascii_alphanumeric() || "=_-:.".contains(c)) {
            format!("--column {choice}")
        } else {
            format!("--column '{}'", choice.replace('\'', r"'\''"))
        }
    }
}

pub(super) fn list<S: AsRef<str>>(headers: impl IntoIterator<Item = S>) -> String {
    let named = headers.into_iter().filter(|header| !header.as_ref().is_empty());
    named.take(30).map(|header| format!("{:?}", header.as_ref())).collect::<Vec<_>>().join(", ")
}

/// The time column of one file. Other files may call theirs something else, so a choice that is not here is passed over.
pub(super) fn time_column(headers: &[String], choices: &[ColumnChoice]) -> Result<Column, String> {
    let chosen = choices.iter().find(|choice| choice.role == Role::Time).map(|choice| choice.resolve(headers));
    if let Some(Ok(Some(column))) = chosen {
        return Ok(column);
    }
    let recognised = recognise(headers.iter().enumerate());
    let found = best(recognised.iter().filter(|column| column.role == Role::Time).collect())?;
    found.ok_or_else(|| format!("none of {} is the time; name it with --column time=HEADER", list(headers)))
}

fn recognise<'a>(headers: impl Iterator<Item = (usize, &'a String)>) -> Vec<Column> {
    headers.filter_map(|(index, header)| Some(Column::new(Words::of(header).role()?, index, header))).collect()
}

/// The column of each role but the time, in the order of the roles. Without `sla`, latency is not read.
pub(super) fn assign(headers: &[String], choices: &[ColumnChoice], sla: Option<Sla>) -> Result<Vec<Column>, String> {
    let mut columns = Vec::<Column>::new();
    for (position, choice) in choices.iter().enumerate() {
        if choices[..position].iter().any(|earlier| earlier.role == choice.role) {
            return Err(format!("--column {} is given twice", choice.role));
        }
        if choice.role != Role::Time {
            columns.extend(choice.resolve(headers)?);
        }
    }
    let unclaimed = headers.iter().enumerate().filter(|(index, _)| columns.iter().all(|taken| taken.index != *index));
    let recognised = recognise(unclaimed);
    for &role in Role::VARIANTS.iter().filter(|role| choices.iter().all(|choice| choice.role != **role)) {
        let candidates = recognised.iter().filter(|column| column.role == role).collect();
        columns.extend(match (role, sla) {
            (Role::Time, _) | (Role::Latency | Role::ViolationRate, None) => None,
            (Role::Latency, Some(sla)) => best(at_percentile(candidates, sla)?)?,
            _ => best(candidates)?,
        });
    }
    columns.sort_by_key(|column| column.role);
    Ok(columns)
}

/// Keeps the latency columns that can be judged against `sla`: a p95 says little about a p99.
fn at_percentile(candidates: Vec<&Column>, sla: Sla) -> Result<Vec<&Column>, String> {
    let (Some(wanted), Some(first)) = (sla.percentile, candidates.first().copied()) else { return Ok(candidates) };
    let at = |percentile: Option<f64>| -> Vec<&Column> {
        let is_mean = |column: &Column| percentile.is_none() && Words::of(&column.header).has("avg average mean");
        let matching = |column: &&Column| percentile_in(&column.header) == percentile && !is_mean(column);
        candidates.iter().copied().filter(matching).collect()
    };
    [at(Some(wanted.0)), at(None)].into_iter().find(|columns| !columns.is_empty()).ok_or_else(|| {
        format!(
            "the SLA is {sla}, but {:?} is not a p{wanted}; change --sla, or pass {} to use it all the same",
            first.header,
            first.flag("")
        )
    })
}

fn best(mut candidates: Vec<&Column>) -> Result<Option<Column>, String> {
    let rank = |column: &Column| Words::of(&column.header).rank(column.role);
    let lowest = candidates.iter().map(|column| rank(column)).min();
    candidates.retain(|column| Some(rank(column)) == lowest);
    match candidates[..] {
        [] => Ok(None),
        [only] => Ok(Some(only.clone())),
        [first, ..] => Err(format!(
            "{} may each be the {} column; choose one, as in {}",
            list(candidates.iter().map(|column| &column.header)),
            first.role,
            first.flag("")
        )),
    }
}
