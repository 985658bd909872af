use std::collections::BTreeMap;
use std::fs;

use proptest::prelude::*;
use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::*;
use crate::similarity::tests::{random_case, random_weights};

type Model = BTreeMap<u64, Features>;

fn random_features(rng: &mut StdRng, variety: u32) -> Features {
    Features::of_case(&random_case(rng, variety), &Taxonomies::default())
}

fn scan(model: &Model, query: &Features, weights: &Weights, count: usize) -> Vec<Hit> {
    let metric = Metric::new(query, weights);
    let mut hits: Vec<_> = model.iter().rev().map(|(key, case)| Hit { key: *key, osim: metric.osim(case) }).collect();
    hits.sort_by(|a, b| a.osim.total_cmp(&b.osim));
    hits.truncate(count);
    hits
}

fn saved(cases: u64) -> (tempfile::TempDir, Model) {
    let rng = &mut StdRng::seed_from_u64(7);
    let model: Model = (0..cases).map(|key| (key, random_features(rng, 50))).collect();
    let folder = tempfile::tempdir().unwrap();
    let mut index = Index::build(model.clone().into_iter().collect());
    index.save(&folder.path().join("index"), [1, 2, 3, 4], &Taxonomies::default()).unwrap();
    (folder, model)
}

proptest! {
    #![proptest_config(crate::testing::seeded(24))]

    /// Little variety makes many ties.
    #[test]
    fn a_search_equals_a_plain_scan_through_insertions_removals_and_saves(
        seed: u64, built in 0..900u64, variety in prop::sample::select(vec![1, 2, 5, 1000]),
    ) {
        let rng = &mut StdRng::seed_from_u64(seed);
        let folder = tempfile::tempdir().unwrap();
        let mut model: Model = (0..built).map(|key| (key, random_features(rng, variety))).collect();
        let mut index = Index::build(model.clone().into_iter().collect());
        for key in built..built + 400 {
            model.insert(key, random_features(rng, variety));
            index.insert(key, model[&key]);
            let doomed = rng.random_range(0..3 * key + 1);
            if model.remove(&doomed).is_some() {
                index.remove(doomed);
            }
            if rng.random_ratio(1, 300) {
                index.save(&folder.path().join("index"), [key; 4], &Taxonomies::default()).unwrap();
            }
            if rng.random_ratio(1, 50) {
                let (query, weights) = (random_features(rng, variety), random_weights(rng));
                let count = [0, 1, 10, LANES, LANES + 1, usize::MAX][rng.random_range(0..6)];
                let level = if rng.random() { Level::new() } else { Level::baseline() };
                let hits = index.search_with(level, &query, &weights, count).unwrap();
                prop_assert_eq!(hits, scan(&model, &query, &weights, count));
                prop_assert_eq!(index.len(), model.len());
            }
        }
    }
}

#[test]
fn a_deep_tree_gives_the_same_hits_from_its_file() {
    let (folder, model) = saved(6000);
    let (index, stamp) = Index::open(&folder.path().join("index"), &Taxonomies::default()).unwrap();
    assert_eq!((stamp, index.len(), index.unsaved()), ([1, 2, 3, 4], 6000, 0));
    let rng = &mut StdRng::seed_from_u64(8);
    for _ in 0..12 {
        let (query, weights) = (random_features(rng, 50), random_weights(rng));
        assert_eq!(index.search(&query, &weights, 10).unwrap(), scan(&model, &query, &weights, 10));
    }
}

#[test]
fn among_equals_the_greater_key_wins_in_either_half_of_its_bits() {
    let features = random_features(&mut StdRng::seed_from_u64(1), 5);
    let keys = [7, u64::MAX, 1 << 32, 0, (1 << 32) + 1, u64::from(u32::MAX)];
    let model: Model = keys.into_iter().map(|key| (key, features)).collect();
    let index = Index::build(keys.into_iter().map(|key| (key, features)).collect());
    for count in 0..8 {
        let weights = Weights::default();
        assert_eq!(index.search(&features, &weights, count).unwrap(), scan(&model, &features, &weights, count));
    }
}

#[test]
fn an_empty_index_can_be_saved_and_searched() {
    let (folder, _) = saved(0);
    let (index, _) = Index::open(&folder.path().join("index"), &Taxonomies::default()).unwrap();
    let query = random_features(&mut StdRng::seed_from_u64(1), 5);
    assert_eq!(index.search(&query, &Weights::default(), 10).unwrap(), []);
}

#[test]
fn damage_is_always_detected_and_never_changes_an_answer() {
    let (folder, model) = saved(100);
    let intact = fs::read(folder.path().join("index")).unwrap();
    let expected = scan(&model, &model[&0], &Weights::default(), 3);
    let rng = &mut StdRng::seed_from_u64(9);
    for trial in 0..300 {
        let mut bytes = intact.clone();
        let at = rng.random_range(0..if trial % 4 == 0 { 128 } else { bytes.len() });
        match trial % 7 {
            0 => bytes.truncate(at),
            1 => bytes[128..].rotate_left(size_of::<Block>()),
            _ => bytes[at] ^= 1 << rng.random_range(0..8),
        }
        let path = folder.path().join(format!("damaged-{trial}"));
        fs::write(&path, bytes).unwrap();
        let checked = Index::open(&path, &Taxonomies::default()).and_then(|(index, _)| {
            assert!(index.search(&model[&0], &Weights::default(), 3).map_or(true, |hits| hits == expected));
            index.verify()
        });
        assert!(matches!(checked, Err(IndexError::Damaged)), "trial {trial}: {checked:?}");
    }
}

#[test]
fn an_index_made_under_other_taxonomies_is_stale() {
    let (folder, _) = saved(1);
    fs::write(folder.path().join("ec2.yaml"), "places: nodes\ntree: []").unwrap();
    let edited = Taxonomies::resolve(Some(folder.path())).unwrap();
    assert!(matches!(Index::open(&folder.path().join("index"), &edited), Err(IndexError::Stale)));
}
