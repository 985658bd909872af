//! The ten nearest cases, on one thread.

use std::fs;
use std::path::Path;
use std::process::Command;

use cbr::similarity::{Index, Weights};
use cbr::taxonomy::Taxonomies;
use serde::Deserialize;

use crate::cases::{self, Sample};
use crate::clock::micros_each;
use crate::embedding::DIMENSIONS;
use crate::{output_of, verdict};

const TOP: usize = 10;
const TARGET_OVER_INDEXES: f64 = 2.0;
const TARGET_OVER_CBRKIT: f64 = 1000.0;

/// What `peers.py` prints. Times are microseconds a query.
#[derive(Deserialize)]
struct Peers {
    /// One query a call, and all in one call.
    faiss: [f64; 2],
    kd_tree: [f64; 2],
    /// A measure for each attribute, and one for the whole case.
    cbrkit: Option<[f64; 2]>,
    /// The rows that the k-d tree found for each query.
    found: Vec<Vec<u64>>,
}

pub fn run(python: &Path, sizes: &[usize]) -> anyhow::Result<bool> {
    println!("Top {TOP}, in microseconds of processor time a query. Targets are judged by a peer's faster time.");
    println!("faiss and cKDTree: one query a call / all in one call. cbrkit: by attribute / one function.\n");
    println!("| Cases | Queries | cbr | faiss flat | cKDTree | Over the fastest | cbrkit | Over cbrkit | Same hits |");
    println!("|---|---|---|---|---|---|---|---|---|");
    let newcomers = cases::newcomers();
    let mut all_met = true;
    for &size in sizes {
        let (fleet, known) = cases::fleet(size);
        all_met &= compare(python, "fleet, known workload", &fleet, &known)?;
        all_met &= compare(python, "fleet, new workload", &fleet, &newcomers)?;
        let (uniform, queries) = cases::uniform(size);
        // The targets are for cases shaped like real ones, so these do not set the exit code.
        compare(python, "uniform", &uniform, &queries)?;
    }
    Ok(all_met)
}

fn compare(python: &Path, name: &str, cases: &[Sample], queries: &[Sample]) -> anyhow::Result<bool> {
    let folder = tempfile::tempdir()?;
    // Saving maps the file, which is how `cbr retrieve` meets the index.
    let mut index = Index::build((0..).zip(cases.iter().map(|case| case.features)).collect());
    index.save(&folder.path().join("index"), [0; 4], &Taxonomies::default())?;
    let weights = Weights::default();
    let search = |query: &Sample, count| index.search(&query.features, &weights, count).unwrap();
    for query in &queries[..3] {
        // Asking for every case prunes nothing.
        assert_eq!(search(query, TOP), search(query, cases.len())[..TOP]);
    }
    let ours = micros_each(queries, |query| search(query, TOP));

    let Peers { faiss, kd_tree, cbrkit, found } = run_peers(python, folder.path(), cases, queries)?;
    let shared = |(query, rows): (_, &Vec<_>)| search(query, TOP).iter().filter(|hit| rows.contains(&hit.key)).count();
    let same = queries.iter().zip(&found).map(shared).sum::<usize>() as f64 / (found.len() * TOP) as f64;
    let over_fastest = faiss.into_iter().chain(kd_tree).fold(f64::INFINITY, f64::min) / ours;
    let beats_indexes = over_fastest >= TARGET_OVER_INDEXES;
    let beats_cbrkit = cbrkit.is_none_or(|[by_attribute, whole]| by_attribute.min(whole) / ours >= TARGET_OVER_CBRKIT);
    let [faiss, kd_tree] = [faiss, kd_tree].map(|[single, batch]| format!("{single:.1} / {batch:.1}"));
    let cbrkit = cbrkit.map_or("|".to_owned(), |[by_attribute, whole]| {
        let ratios = format!("{:.0}x / {:.0}x", by_attribute / ours, whole / ours);
        format!("{by_attribute:.0} / {whole:.0} | {ratios}, {}", verdict(beats_cbrkit))
    });
    println!(
        "| {} | {name} | {ours:.1} | {faiss} | {kd_tree} | {over_fastest:.1}x, {} | {cbrkit} | {:.0}% |",
        cases.len(),
        verdict(beats_indexes),
        100.0 * same
    );
    Ok(beats_indexes && beats_cbrkit)
}

fn run_peers(python: &Path, folder: &Path, cases: &[Sample], queries: &[Sample]) -> anyhow::Result<Peers> {
    for (name, samples) in [("cases", cases), ("queries", queries)] {
        let coordinates: Vec<f32> = samples.iter().flat_map(|sample| sample.point).collect();
        fs::write(folder.join(name), bytemuck::cast_slice(&coordinates))?;
    }
    let mut command = Command::new(python);
    command.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/benches/retrieval/peers.py")).arg(folder);
    command.args([DIMENSIONS, TOP].map(|number| number.to_string()));
    command.env("OMP_NUM_THREADS", "1").env("OPENBLAS_NUM_THREADS", "1");
    Ok(serde_json::from_str(&output_of(&mut command)?)?)
}
