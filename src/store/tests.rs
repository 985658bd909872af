//! A store against a plain list of its cases.

use std::fs;
use std::sync::Arc;

use rand::rngs::StdRng;
use rand::{RngExt, SeedableRng};

use super::{Batch, Filter, Folder, Store};
use crate::case::Case;
use crate::similarity::tests::random_case;
use crate::similarity::{Weights, plain_scan};
use crate::taxonomy::Taxonomies;

fn open(folder: &Folder) -> Store {
    Store::open(folder.try_lock().unwrap().unwrap(), Taxonomies::default()).unwrap()
}

#[track_caller]
fn assert_holds(store: &mut Store, cases: &[Arc<Case>], rng: &mut StdRng) {
    let (batch, _) = store.export(0, usize::MAX).unwrap();
    let stored = batch.runs().iter().flat_map(|run| run.cases().map(Result::unwrap));
    assert!(stored.eq(cases.iter().map(|case| Case::clone(case))));
    let (query, weights) = (random_case(rng, 50).situation, Weights::default());
    let scanned = plain_scan(cases, &query, &weights, &Taxonomies::default(), 12);
    assert_eq!(store.nearest(&query, &weights, 12).unwrap(), scanned);
}

#[test]
fn any_order_of_changes_leaves_the_cases_and_the_hits_of_a_plain_list() {
    let (dir, rng) = (tempfile::tempdir().unwrap(), &mut StdRng::seed_from_u64(5));
    let folder = Folder::new(dir.path());
    let (mut store, mut cases, mut committed) = (open(&folder), Vec::<Arc<Case>>::new(), Vec::new());
    // The larger lots make the index be built beside the commit, alone and after older cases.
    for count in [1100, 1, 63, 0, 64, 130, 1500, 2, 200, 1, 1, 70, 5, 64, 9] {
        let new: Vec<_> = (0..count).map(|_| Arc::new(random_case(rng, 50))).collect();
        let offered = new.iter().chain(new.first()).chain(cases.last());
        assert_eq!(store.add_learnt(offered.map(Arc::as_ref)).unwrap(), count);
        cases.extend(new);
        if rng.random() {
            let keys: Vec<_> = store.select(&Filter::default()).unwrap().map(|(key, _)| *key).collect();
            let doomed = cases.len().saturating_sub(rng.random_range(1..140));
            let doomed = doomed..cases.len().min(doomed + 100);
            store.remove(keys[doomed.clone()].to_vec()).unwrap();
            cases.drain(doomed);
        }
        if count < 1000 && rng.random_ratio(1, 4) {
            store.roll_back();
            cases.clone_from(&committed);
        } else if count > 1000 || rng.random() {
            store.commit().unwrap();
            committed.clone_from(&cases);
        }
        if rng.random_ratio(2, 3) {
            assert_holds(&mut store, &cases, rng);
        }
    }
    drop(store);
    let mut store = open(&folder);
    assert_holds(&mut store, &committed, rng);
    assert_eq!(store.verify().problems, [""; 0]);
}

#[test]
fn a_batch_that_was_made_under_other_taxonomies_is_indexed_under_the_stores() {
    let (dir, rng) = (tempfile::tempdir().unwrap(), &mut StdRng::seed_from_u64(6));
    fs::write(dir.path().join("ec2.yaml"), "places: nodes\ntree: []").unwrap();
    let mut batch = Batch::new(Taxonomies::resolve(Some(dir.path())).unwrap());
    let cases: Vec<_> = (0..300).map(|_| Arc::new(random_case(rng, 50))).collect();
    for case in &cases {
        batch.push(case);
    }
    let mut store = Store::in_memory(Taxonomies::default());
    store.import(batch).unwrap();
    (0..20).for_each(|_| assert_holds(&mut store, &cases, rng));
}
