//! Faults that a real orchestrator or disk cannot be made to show on cue.

use std::sync::{Arc, Mutex};

use serde_json::Value;

use super::*;
use crate::advisor::{Advisor, Memory};
use crate::cluster::{Claim, Lease, Version};
use crate::input::parse_document;
use crate::units::Seconds;

/// Gives each request to scale the same answer, and notes its count.
struct Scripted {
    answer: Result<(), WriteError>,
    asked: Arc<Mutex<Vec<u32>>>,
}

impl Writer for Scripted {
    fn scale(&self, _: &Version, count: u32) -> Result<(), WriteError> {
        self.asked.lock().unwrap().push(count);
        self.answer.clone()
    }

    fn lease(&self, _: &Version) -> Result<Option<Lease>, WriteError> {
        Ok(None)
    }

    fn claim(&self, _: &Version, _: &Claim, _: Option<&Lease>) -> Result<(), WriteError> {
        Ok(())
    }

    fn release(&self, _: &Lease) -> Result<(), WriteError> {
        Ok(())
    }
}

struct Rig {
    applier: Applier,
    asked: Arc<Mutex<Vec<u32>>>,
    _store: tempfile::TempDir,
}

impl Rig {
    fn new(answer: Result<(), WriteError>, per_minute: u32) -> Self {
        let (store, asked) = (tempfile::tempdir().unwrap(), Arc::default());
        let (writer, limits) =
            (Scripted { answer, asked: Arc::clone(&asked) }, Limits { cooldown: Seconds(0.0), per_minute });
        let applier = Applier::new(Box::new(writer), limits, Duration::from_secs(1), store.path()).unwrap();
        Self { applier, asked, _store: store }
    }

    /// A round in which workloads with 4 replicas and these bounds must move to them. Gives the counts that were sent.
    fn round(&mut self, bounds: &[&str]) -> Vec<u32> {
        let decide = |bound: &&str| {
            let text = format!(
                "{{workload: '{bound}', replicas: {{current: 4, {bound}}}, container: {{utilization: {{cpu: 5}}}}}}"
            );
            let mut observed = Observed { situation: parse_document("test", &text).unwrap(), ..Observed::default() };
            observed.settings.apply = Some(true);
            let advice = Advisor::default().advise(&Memory::default(), &observed.situation, &[]);
            (Posted::new(&observed.situation, advice), observed)
        };
        let all: Vec<_> = bounds.iter().map(decide).collect();
        let round: Vec<_> = all.iter().map(|(posted, observed)| (observed, posted)).collect();
        self.applier.apply(&round, Instant::now(), PolicyName::Cbr, || false);
        std::mem::take(&mut self.asked.lock().unwrap())
    }

    fn obstacles(&self) -> Vec<Obstacle> {
        self.applier.tally.blocked.values().map(|blocked| blocked.obstacle).collect()
    }

    fn recorded(&self, field: &str) -> Vec<Value> {
        let text = std::fs::read_to_string(&self.applier.journal.path).unwrap();
        text.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()[field].take()).collect()
    }
}

#[test]
fn growth_goes_first_when_the_limit_is_short_and_a_rollout_never_shrinks() {
    let mut rig = Rig::new(Ok(()), 1);
    assert_eq!(rig.round(&["max: 2, rolling_out: true", "max: 3", "min: 6"]), [6]);
    assert_eq!(rig.obstacles(), [Obstacle::Rollout, Obstacle::RateLimit]);
}

#[test]
fn a_lost_answer_is_recorded_as_unconfirmed_and_ends_the_rounds_writes() {
    let mut rig = Rig::new(Err(WriteError::Unanswered("no answer".to_owned())), 9);
    assert_eq!(rig.round(&["min: 6", "min: 7"]), [6]);
    assert_eq!((rig.recorded("confirmed"), rig.applier.tally.changes), (vec![false.into()], 0));
    assert_eq!(rig.obstacles(), [Obstacle::Failed; 2]);
}

#[test]
fn nothing_more_is_changed_until_the_last_change_is_on_the_disk() {
    let mut rig = Rig::new(Ok(()), 9);
    let path = rig.applier.journal.path.clone();
    std::fs::remove_file(&path).and_then(|()| std::fs::create_dir(&path)).unwrap();
    assert_eq!(rig.round(&["min: 6", "min: 7"]), [6]);
    assert_eq!(rig.obstacles(), [Obstacle::Unrecorded; 2]);
    std::fs::remove_dir(&path).unwrap();
    assert_eq!(rig.round(&["min: 7"]), [7]);
    assert_eq!(rig.recorded("to"), [6, 7]);
}
