//! The rule table and its file.

use std::path::Path;
use std::sync::{Arc, LazyLock};

use strum::VariantArray;

use super::{Change, Fleet, Level};
use crate::input::{InputError, MAX_DOCUMENT_BYTES, Row, Table, name_of, read_text};

const COLUMNS: [&str; 5] = ["rule", "cpu", "packets", "replicas", "delta"];

/// One rule for each combination of CPU, packet and replica sets.
const RULES: usize = 5 * 5 * 3;

type Conclusions = [(u32, Change); RULES];

static PUBLISHED: LazyLock<Conclusions> = LazyLock::new(|| {
    let table = Table::parse("rules.csv", include_str!("../../casebase/rules.csv").to_owned(), is_column);
    table.and_then(|table| Rules::conclusions_in(&table)).expect("the built-in rules are valid")
});

/// The number and the conclusion of each of the 75 rules. Cheap to clone; the default is the published table.
#[derive(Debug, Clone, Default)]
pub struct Rules {
    /// None stands for the published table, which is parsed only once a rule fires.
    own: Option<Arc<Conclusions>>,
}

impl PartialEq for Rules {
    fn eq(&self, other: &Self) -> bool {
        self.conclusions() == other.conclusions()
    }
}

impl Rules {
    /// Reads a table with the columns `rule`, `cpu`, `packets`, `replicas` and `delta`.
    pub fn read(path: &Path) -> Result<Self, InputError> {
        let table = Table::parse(name_of(path), read_text(path, MAX_DOCUMENT_BYTES)?, is_column)?;
        Ok(Self { own: Some(Arc::new(Self::conclusions_in(&table)?)) })
    }

    /// The rules in `file`, or the published ones without it.
    pub fn resolve(file: Option<&Path>) -> Result<Self, InputError> {
        file.map_or_else(|| Ok(Self::default()), Self::read)
    }

    pub(super) fn conclusion(&self, cpu: Level, packets: Level, replicas: Fleet) -> (u32, Change) {
        self.conclusions()[slot(cpu, packets, replicas)]
    }

    fn conclusions(&self) -> &Conclusions {
        self.own.as_deref().unwrap_or_else(|| &PUBLISHED)
    }

    fn conclusions_in(table: &Table) -> Result<Conclusions, InputError> {
        let [rule, cpu, packets, replicas, delta] = COLUMNS.map(|name| table.require(&[name]));
        let (rule, cpu, packets, replicas, delta) = (rule?, cpu?, packets?, replicas?, delta?);
        let mut conclusions = [(0, Change::Zero); RULES];
        let mut lines = [None; RULES];
        let mut rows = table.rows();
        while let Some(row) = rows.next_row()? {
            let slot = slot(
                read_set(&row, cpu, Level::code)?,
                read_set(&row, packets, Level::code)?,
                read_set(&row, replicas, Fleet::code)?,
            );
            if let Some(earlier) = lines[slot].replace(row.line()) {
                return Err(row.error(rule, format!("the rule on line {earlier} has the same conditions")));
            }
            let number = row.number(rule)?.filter(|number| f64::from(*number as u32).total_cmp(number).is_eq());
            let number = number.ok_or_else(|| row.error(rule, "a rule's number must be a whole number"))?;
            conclusions[slot] = (number as u32, read_set(&row, delta, Change::code)?);
        }
        // A gap in the table would leave the controller without an answer for some inputs.
        match conditions().find(|&(cpu, packets, replicas)| lines[slot(cpu, packets, replicas)].is_none()) {
            None => Ok(conclusions),
            Some((cpu, packets, replicas)) => Err(table.error(format!(
                "no rule covers cpu {}, packets {}, replicas {}; each of the {RULES} combinations needs one, with a number",
                cpu.code(),
                packets.code(),
                replicas.code()
            ))),
        }
    }
}

fn is_column(key: &str) -> bool {
    COLUMNS.contains(&key)
}

fn slot(cpu: Level, packets: Level, replicas: Fleet) -> usize {
    (replicas as usize * 5 + packets as usize) * 5 + cpu as usize
}

fn conditions() -> impl Iterator<Item = (Level, Level, Fleet)> {
    (0..RULES).map(|slot| (Level::VARIANTS[slot % 5], Level::VARIANTS[slot / 5 % 5], Fleet::VARIANTS[slot / 25]))
}

fn read_set<T: VariantArray + Copy>(row: &Row, column: usize, code: fn(T) -> &'static str) -> Result<T, InputError> {
    let text = row.text(column);
    T::VARIANTS.iter().copied().find(|set| code(*set).eq_ignore_ascii_case(text)).ok_or_else(|| {
        let codes: Vec<_> = T::VARIANTS.iter().copied().map(code).collect();
        row.error(column, format!("{text:?} is not one of {}", codes.join(", ")))
    })
}
