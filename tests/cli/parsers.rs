//! Seeded fuzzing: damaged copies of real files give a value that can be used, or an error that can be read.

use std::fs;
use std::path::Path;

use cbr::advisor::{Advisor, Memory};
use cbr::case::Case;
use cbr::fuzzy::{Inputs, Rules};
use cbr::input::{InputError, parse_document, parse_json_line, read_document};
use cbr::settings::Config;
use cbr::similarity::{CaseBase, Weights};
use cbr::situation::{Situation, Sla};
use cbr::taxonomy::Taxonomies;
use cbr::units::{Amount, Bytes, LARGEST, Measure, Millicores, Percent, Seconds, Share, parse_quantity};
use rand::rngs::StdRng;
use rand::seq::IndexedRandom;
use rand::{RngExt, SeedableRng};

use crate::support::{Sandbox, repo_file};

/// What parsers trip over, separated by spaces.
const SPLINTERS: &str = "0 -1 1e18 1e999 0.0 4294967296 999999 NaN .inf null ~ true \" ' { } [ ] : , ; # \n \r \t \\ \
    \\u0000 \0 é \u{feff} \u{202e} &a *a <<: !!binary --- - ? | % m Ki E e . = p {n} {size} *";

/// `CBR_FUZZ_ROUNDS` asks for a longer hunt.
fn mutants(sample: &[u8]) -> impl Iterator<Item = Vec<u8>> {
    let rounds = std::env::var("CBR_FUZZ_ROUNDS").map_or(400, |rounds| rounds.parse().unwrap());
    let splinters: Vec<_> = SPLINTERS.split(' ').map(str::as_bytes).collect();
    (0..rounds).map(move |seed| {
        let rng = &mut StdRng::seed_from_u64(seed);
        let mut bytes = sample.to_vec();
        for _ in 0..rng.random_range(1..=3) {
            let mut start = rng.random_range(0..=bytes.len());
            let mut end = bytes.len().min(start + rng.random_range(0..4));
            let insert = match rng.random_range(0..8) {
                0 => Vec::new(),
                1 => vec![rng.random()],
                2 => bytes[start.saturating_sub(30)..end].to_vec(),
                3 | 4 => splinters.choose(rng).unwrap().to_vec(),
                // Another number in a number's place gets past the syntax, to the code behind it.
                _ => {
                    start += bytes[start..].iter().take_while(|byte| !byte.is_ascii_digit()).count();
                    end = start + bytes[start..].iter().take_while(|byte| byte.is_ascii_digit()).count();
                    splinters[..7].choose(rng).unwrap().to_vec()
                }
            };
            bytes.splice(start..end, insert);
        }
        bytes
    })
}

/// Gives damaged copies of the repository's `file` to `read`, which must take some and refuse some.
fn fuzz(file: &str, read: impl Fn(&Path) -> Result<(), InputError>) {
    let sandbox = Sandbox::new();
    let path = sandbox.dir().join(Path::new(file).file_name().unwrap());
    let (mut taken, mut refused) = (0, 0);
    for mutant in mutants(&fs::read(repo_file(file)).unwrap()) {
        fs::write(&path, mutant).unwrap();
        match read(&path) {
            Ok(()) => taken += 1,
            Err(error) => {
                assert!(!error.cause.is_empty() && error.to_string().len() < 2000, "{error}");
                refused += 1;
            }
        }
    }
    assert!(taken > 0 && refused > 0, "{file}: {taken} taken, {refused} refused");
}

fn snapshot() -> Situation {
    read_document(Path::new(&repo_file("examples/snapshot.json"))).unwrap()
}

fn example_case() -> Case {
    read_document(Path::new(&repo_file("examples/cases.jsonl"))).unwrap()
}

/// Advice must come, and must be JSON that reads back: NaN would be written as `null`.
fn advise(situation: &Situation, case: Case, weights: &Weights, taxonomies: Taxonomies) {
    let mut base = CaseBase::new(taxonomies);
    base.insert(case);
    let advice = Advisor::default().advise(&Memory::default(), situation, &base.retrieve(situation, weights, 5));
    let json = serde_json::to_string(&advice).unwrap();
    assert!(!json.contains(":null"), "{json}");
}

#[test]
fn a_snapshot_that_is_taken_reads_back_the_same_and_gets_advice() {
    for file in ["examples/snapshot.json", "examples/snapshot.yaml"] {
        fuzz(file, |path| {
            let situation: Situation = read_document(path)?;
            let written = serde_json::to_string(&situation).unwrap();
            assert_eq!(parse_document("written", &written).as_ref(), Ok(&situation));
            advise(&situation, example_case(), &Weights::default(), Taxonomies::default());
            Ok(())
        });
    }
}

#[test]
fn a_case_that_is_taken_can_be_reused() {
    fuzz("examples/cases.jsonl", |path| {
        let case = parse_json_line("cases", 1, &fs::read(path).unwrap())?;
        advise(&snapshot(), case, &Weights::default(), Taxonomies::default());
        Ok(())
    });
}

#[test]
fn a_config_that_is_taken_leaves_a_snapshot_valid() {
    fuzz("examples/config.yaml", |path| {
        let mut situation = snapshot();
        Config::read(path)?.complete(&mut situation);
        assert_eq!(cbr::input::Validate::validate(&situation), Ok(()));
        Ok(())
    });
}

#[test]
fn weights_and_taxonomies_that_are_taken_give_finite_distances() {
    fuzz("examples/weights.yaml", |path| {
        advise(&snapshot(), example_case(), &Weights::resolve(Some(path))?, Taxonomies::default());
        Ok(())
    });
    fuzz("taxonomies/ec2.yaml", |path| {
        advise(&snapshot(), example_case(), &Weights::default(), Taxonomies::resolve(path.parent())?);
        Ok(())
    });
}

#[test]
fn rules_that_are_taken_answer_within_the_step() {
    fuzz("casebase/rules.csv", |path| {
        assert!(Rules::read(path)?.delta(&Inputs::new(0.6, 0.3, 7, 20)).abs() <= 5.0);
        Ok(())
    });
}

#[test]
fn a_quantity_that_is_taken_is_a_measurement() {
    for sample in ["500m", "1.5e3 Ki", "250ms", "99.9%", "100Mbit/s", "3060164198400m"] {
        for text in mutants(sample.as_bytes()).filter_map(|bytes| String::from_utf8(bytes).ok()) {
            let readings = [
                parse_quantity(&text),
                text.parse().map(|Amount(number)| number),
                text.parse().map(|Bytes(number)| number),
                text.parse().map(|Millicores(number)| number),
                text.parse().map(|Percent(number)| number),
                text.parse().map(|Seconds(number)| number),
                text.parse().map(|Share(number)| number),
                text.parse().map(|Measure { value, .. }| value),
            ];
            assert!(readings.into_iter().flatten().all(|number| (0.0..=LARGEST).contains(&number)), "{text:?}");
        }
    }
}

#[test]
fn an_sla_that_is_taken_can_be_typed_again_as_it_is_shown() {
    for sample in ["p99.9=250ms", "error-rate<1%", "bandwidth=100Mbit/s", "data-availability=0.999"] {
        for text in mutants(sample.as_bytes()).filter_map(|bytes| String::from_utf8(bytes).ok()) {
            let Ok(sla) = text.parse::<Sla>() else { continue };
            let again: Sla = sla.to_string().parse().unwrap_or_else(|error| panic!("{text:?}: {error}"));
            assert_eq!((again.kind, again.percentile.is_some()), (sla.kind, sla.percentile.is_some()));
            assert!(sla.allowance().0 < 1.0, "{text:?}");
        }
    }
}
