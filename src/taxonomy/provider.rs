//! One provider's taxonomy, as its file describes it.

use schemars::JsonSchema;
use serde::Deserialize;

use super::naming::{NamedSize, Pattern, Sizes};
use super::place::{Layer, Specialization, known};
use crate::input::{Invalid, Validate, field};
use crate::situation::Resources;
use crate::units::Amount;

/// The part of a node that is left for pods, after the system and the kubelet.
const ALLOCATABLE: f64 = 0.85;

/// Naming rules for the types of one provider.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
pub struct Tree {
    pub places: Layer,
    #[serde(default)]
    sizes: Sizes,
    /// The sizes that may be advised, smallest first.
    #[serde(default, deserialize_with = "field::list")]
    offered: Vec<String>,
    /// The first branch that matches a name places it.
    #[serde(rename = "tree", deserialize_with = "field::list")]
    branches: Vec<Branch>,
}

/// The types that are built for one purpose.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(deny_unknown_fields)]
struct Branch {
    specialization: Specialization,
    /// The memory of a size that gives only CPU.
    gib_per_cpu: Option<Amount>,
    #[serde(deserialize_with = "field::list")]
    names: Vec<Pattern>,
    /// In place of the tree's sizes.
    sizes: Option<Sizes>,
    /// In place of those that the tree offers.
    offered: Option<Vec<String>>,
}

/// A name that a branch knows.
#[derive(Debug)]
pub struct Reading<'t> {
    pub specialization: Specialization,
    pub size: NamedSize,
    gib_per_cpu: f64,
    offered: &'t [String],
}

impl Reading<'_> {
    fn has_room_for(&self, need: Resources) -> bool {
        let (cores, gib) = known(self.size.resources);
        let (needed_cores, needed_gib) = known(need);
        let fits = |needed: Option<f64>, has: Option<f64>| {
            needed.is_none_or(|needed| has.is_some_and(|has| needed <= ALLOCATABLE * has))
        };
        fits(needed_cores, cores) && fits(needed_gib, gib.or(cores.map(|cores| cores * self.gib_per_cpu)))
    }
}

impl Tree {
    /// Reads a lower-case name by the first pattern that it matches.
    pub fn read(&self, name: &str) -> Option<Reading<'_>> {
        self.branches.iter().find_map(|branch| {
            let sizes = branch.sizes.as_ref().unwrap_or(&self.sizes);
            Some(Reading {
                size: branch.names.iter().find_map(|pattern| pattern.read(name, sizes))?,
                specialization: branch.specialization,
                gib_per_cpu: branch.gib_per_cpu.map_or(self.places.gib_per_cpu(), |gib| gib.0),
                offered: branch.offered.as_ref().unwrap_or(&self.offered),
            })
        })
    }

    /// `name` if that type has room for `need`, or else the smallest offered size of its family that has.
    pub fn with_room_for(&self, need: Resources, name: &str) -> Option<String> {
        let Reading { size: NamedSize { span, .. }, offered, .. } = self.read(&name.to_ascii_lowercase())?;
        let (before, after) = (name.get(..span.start)?, name.get(span.end..)?);
        let resized = offered.iter().map(|size| format!("{before}{size}{after}"));
        std::iter::once(name.to_owned())
            .chain(resized)
            .find(|name| self.read(&name.to_ascii_lowercase()).is_some_and(|reading| reading.has_room_for(need)))
    }
}

impl Validate for Tree {
    fn validate(&self) -> Result<(), Invalid> {
        let check = |offered: &[String], sizes: &Sizes| match offered.iter().find(|size| sizes.of(size).is_none()) {
            Some(size) => Err(Invalid::new("offered", format!("`{size}` is not one of the `sizes`"))),
            None => Ok(()),
        };
        check(&self.offered, &self.sizes)?;
        self.branches.iter().enumerate().try_for_each(|(index, Branch { offered, sizes, .. })| {
            check(offered.as_deref().unwrap_or_default(), sizes.as_ref().unwrap_or(&self.sizes))
                .map_err(|invalid| invalid.within(format_args!("tree[{index}]")))
        })
    }
}
