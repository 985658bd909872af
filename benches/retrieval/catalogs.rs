//! Whether the taxonomies place real machine types, by name alone, where their published sizes say.

use std::collections::BTreeMap;
use std::path::Path;

use cbr::situation::{Container, Node};
use cbr::taxonomy::{Place, Specialization, Taxonomies};
use serde::Deserialize;

/// Each file, and the taxonomy that must know its types.
const CATALOGS: [(&str, &str); 4] =
    [("aws-ec2-2017", "ec2"), ("gce", "gce"), ("openshift-v2-gears", "openshift"), ("bluemix-containers", "bluemix")];

/// A node has `vcpu` and `memory_gib`, and a container `memory_mb`.
#[derive(Deserialize)]
struct Type {
    name: String,
    vcpu: Option<f64>,
    memory_gib: Option<f64>,
    memory_mb: Option<f64>,
}

impl Type {
    fn place(&self, provider: &str) -> Option<Place> {
        let taxonomies = Taxonomies::default();
        if self.vcpu.is_some() {
            return taxonomies.node(&Node { type_name: Some(self.name.clone()), ..Node::default() });
        }
        // Two of the container catalogs share names.
        taxonomies
            .container(&Container { type_name: Some(format!("{provider}/{}", self.name)), ..Container::default() })
    }

    fn fits(&self, place: &Place) -> bool {
        let (Some(published), Some(cores)) = (self.vcpu.or(self.memory_mb.map(|mb| mb / 2048.0)), place.cores) else {
            return false;
        };
        let is_right_size = (cores / published).log2().abs() < 0.25;
        let gib_per_cpu = self.memory_gib.map(|gib| gib / published);
        match place.specialization {
            // Its processors are shared, so it stands below their number.
            Specialization::Burstable => cores <= published,
            Specialization::General => is_right_size && gib_per_cpu.is_none_or(|gib| (1.5..8.0).contains(&gib)),
            Specialization::Compute => is_right_size && gib_per_cpu.is_none_or(|gib| gib <= 4.0),
            Specialization::Memory => is_right_size && gib_per_cpu.is_some_and(|gib| gib >= 6.0),
            Specialization::Storage | Specialization::Accelerated => is_right_size,
        }
    }
}

pub fn run(folder: &Path) -> anyhow::Result<bool> {
    let mut misplaced = Vec::new();
    println!("\n| Catalog | Placed as published | By specialization |\n|---|---|---|");
    for (file, provider) in CATALOGS {
        let mut reader = csv::Reader::from_path(folder.join(file).with_extension("csv"))?;
        let types = reader.deserialize().collect::<Result<Vec<Type>, _>>()?;
        let mut counts = BTreeMap::<_, usize>::new();
        for published in &types {
            match published.place(provider) {
                Some(place) if place.provider == provider && published.fits(&place) => {
                    *counts.entry(place.specialization.to_string()).or_default() += 1;
                }
                place => misplaced.push(format!("{}: {place:?}", published.name)),
            }
        }
        let spread: Vec<_> = counts.iter().map(|(name, count)| format!("{count} {name}")).collect();
        println!("| {file} | {} of {} | {} |", counts.values().sum::<usize>(), types.len(), spread.join(", "));
    }
    for line in &misplaced {
        println!("MISPLACED {line}");
    }
    Ok(misplaced.is_empty())
}
