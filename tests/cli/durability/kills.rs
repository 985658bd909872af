//! Kills commands at random moments, and checks the store against a model of what it must hold.

use std::collections::{BTreeMap, BTreeSet};
use std::fs::File;
use std::os::unix::process::ExitStatusExt;
use std::process::{Child, Stdio};
use std::time::Duration;

use cbr::situation::Situation;
use rand::rngs::Xoshiro256PlusPlus;
use rand::seq::{IndexedRandom, IteratorRandom};
use rand::{RngExt, SeedableRng};

use crate::simulated_fleet::{json_lines, numbered_cases, timeline};
use crate::store_support::{WATCH, stderr_of};
use crate::support::Sandbox;

/// A new store is begun this often, so that its creation is killed too.
const ROUNDS_PER_STORE: usize = 25;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum Victim {
    Import,
    /// Removes a workload, and then writes the database afresh.
    Forget,
    /// Only opens the store, which may first have to recover from the last kill.
    Stats,
    /// Learns, while an import goes through it.
    Watch,
}

/// Whether a workload's imported cases are in the store. Either way it is all of them or none.
#[derive(Clone, Copy, PartialEq)]
enum Expected {
    Present,
    Absent,
    Either,
}

struct Trial {
    random: Xoshiro256PlusPlus,
    sandbox: Sandbox,
    imports: BTreeMap<String, (String, Expected)>,
    /// The loop's cases that a check has found on disk.
    learnt: BTreeSet<String>,
    /// The longest wait before each kind of kill. It adapts until it spans the command's life.
    patience: BTreeMap<Victim, Duration>,
    situations: Vec<Situation>,
}

/// Runs until `kills` have hit a running process, and says whom they hit. It panics at any loss.
pub fn survive(kills: usize, seed: u64) -> BTreeMap<Victim, usize> {
    let mut trial = Trial {
        random: Xoshiro256PlusPlus::seed_from_u64(seed),
        sandbox: Sandbox::new(),
        imports: BTreeMap::new(),
        learnt: BTreeSet::new(),
        patience: BTreeMap::new(),
        situations: timeline("", 3, 8, seed),
    };
    let mut landed = BTreeMap::new();
    for round in 1.. {
        let victims = [Victim::Import, Victim::Import, Victim::Forget, Victim::Stats, Victim::Watch];
        let victim = *victims.choose(&mut trial.random).unwrap();
        if trial.attack(victim, round) {
            *landed.entry(victim).or_default() += 1;
        }
        let (is_done, is_worn) = (landed.values().sum::<usize>() == kills, round % ROUNDS_PER_STORE == 0);
        // A check also recovers the store, so most kills are left for the next victim to find.
        if is_done || is_worn || trial.random.random_ratio(1, 4) {
            trial.check();
        }
        if is_done {
            break;
        } else if is_worn {
            (trial.sandbox, trial.imports, trial.learnt) = (Sandbox::new(), BTreeMap::new(), BTreeSet::new());
        }
    }
    landed
}

impl Trial {
    /// Whether the kill came in time.
    fn attack(&mut self, victim: Victim, round: usize) -> bool {
        let present = self.imports.iter().filter(|(_, (_, expected))| *expected == Expected::Present);
        let present = present.map(|(workload, _)| workload.clone()).choose(&mut self.random);
        let fresh = format!("batch-{round}");
        let (mut killed, mut changed) = (victim, None);
        let child = match (victim, present) {
            (Victim::Import, _) => {
                changed = Some((fresh.clone(), Expected::Present));
                self.start_import(&fresh)
            }
            (Victim::Forget, Some(workload)) => {
                changed = Some((workload.clone(), Expected::Absent));
                self.start(&["cases", "forget", "--workload", &workload, "--all"], "")
            }
            (Victim::Watch, _) => {
                self.situations.iter_mut().for_each(|situation| situation.workload = format!("watched-{round}"));
                self.start(&WATCH, &json_lines(&self.situations))
            }
            (Victim::Stats | Victim::Forget, _) => {
                killed = Victim::Stats;
                self.start(&["cases", "stats"], "")
            }
        };
        let bystander = (victim == Victim::Watch).then(|| self.start_import(&fresh));
        let was_killed = self.kill(killed, child);
        if let Some((workload, outcome)) = changed {
            self.expect(&workload, if was_killed { Expected::Either } else { outcome });
        }
        if let Some(bystander) = bystander {
            let output = bystander.wait_with_output().unwrap();
            assert!(output.status.success(), "an import beside a killed watch failed: {}", stderr_of(&output));
            self.expect(&fresh, Expected::Present);
        }
        was_killed && killed == victim
    }

    fn expect(&mut self, workload: &str, expected: Expected) {
        self.imports.get_mut(workload).unwrap().1 = expected;
    }

    fn start(&self, args: &[&str], input: &str) -> Child {
        self.sandbox.write(args[0], input);
        let input = File::open(self.sandbox.dir().join(args[0])).unwrap();
        self.sandbox.command(args).stdin(input).stdout(Stdio::null()).stderr(Stdio::piped()).spawn().unwrap()
    }

    fn start_import(&mut self, workload: &str) -> Child {
        // From a part of one block to, in the benchmark, pages so large that sled keeps them in files of their own.
        let most: f64 = if cfg!(debug_assertions) { 8.0 } else { 12.0 };
        let cases = numbered_cases(workload, self.random.random_range(0.0..most).exp2() as usize);
        let child = self.start(&["cases", "import", "-"], &cases);
        self.imports.insert(workload.to_owned(), (cases, Expected::Either));
        child
    }

    fn kill(&mut self, victim: Victim, mut child: Child) -> bool {
        let patience = self.patience.entry(victim).or_insert(Duration::from_millis(100));
        std::thread::sleep(patience.mul_f64(self.random.random()));
        child.kill().unwrap();
        let output = child.wait_with_output().unwrap();
        let was_killed = output.status.signal() == Some(9);
        assert!(was_killed || output.status.success(), "{victim:?} failed: {}", stderr_of(&output));
        // This settles where about a third of the commands finish.
        *patience = patience.mul_f64(if was_killed { 1.15 } else { 0.75 });
        was_killed
    }

    fn check(&mut self) {
        let exported = self.sandbox.export();
        let mut stored: BTreeSet<_> = exported.lines().collect();
        assert_eq!(stored.len(), exported.lines().count(), "a case is stored twice");
        for (workload, (cases, expected)) in &mut self.imports {
            let (found, all) = (cases.lines().filter(|case| stored.remove(case)).count(), cases.lines().count());
            assert!(found == 0 || found == all, "{workload} has {found} of its {all} cases");
            let found = if found == 0 { Expected::Absent } else { Expected::Present };
            assert!([found, Expected::Either].contains(expected), "a reported change to {workload} was lost");
            *expected = found;
        }
        assert!(stored.iter().all(|case| case.starts_with("{\"id\":\"watched-")), "a case has changed");
        assert!(self.learnt.iter().all(|case| stored.contains(case.as_str())), "a learnt case was lost");
        self.learnt = stored.into_iter().map(str::to_owned).collect();
        if !exported.is_empty() {
            assert_eq!(self.sandbox.json(&["cases", "verify"])["cases"], exported.lines().count());
        }
    }
}
