//! A service's counts, and what keeps them from changing.

use std::collections::HashSet;

use bollard::models::{Mount, MountType, ServiceUpdateStatusStateEnum as Update, TaskSpec, TaskState};
use jiff::{SignedDuration, Timestamp};

use super::inventory::{Member, Task};
use crate::situation::{Inelastic, MAX_REPLICAS, Replicas};

/// A slot is in a crash loop when this many of its tasks have ended within `CRASH_MEMORY`.
const CRASHES: usize = 2;
const CRASH_MEMORY: SignedDuration = SignedDuration::from_mins(5);
/// A crash loop is over once a task has run for this long.
const RECOVERY: SignedDuration = SignedDuration::from_mins(1);

impl<'a> Member<'a> {
    /// The counts, before the service's settings.
    pub fn replicas(&self, now: Timestamp) -> Replicas {
        let mode = self.spec.mode.as_ref();
        let wanted = || self.tasks.iter().filter(|task| task.is_wanted);
        let stated = mode.and_then(|mode| {
            let at_once = || mode.replicated_job.as_ref()?.max_concurrent;
            mode.replicated.as_ref().map_or_else(at_once, |replicated| replicated.replicas)
        });
        let slots = || wanted().map(|task| task.slot).collect::<HashSet<_>>().len() as i64;
        Replicas {
            current: stated.unwrap_or_else(slots).clamp(0, MAX_REPLICAS.into()) as u32,
            ready: Some(self.serving(now).len() as u32),
            crash_looping: self.crash_looping(now).len() as u32,
            unschedulable: self.unschedulable().count() as u32,
            rolling_out: self.is_updating(),
            inelastic: self.inelastic(),
            ..Replicas::default()
        }
    }

    /// The tasks that run, and not just between two crashes.
    pub fn serving(&self, now: Timestamp) -> Vec<&Task<'a>> {
        let looping = self.crash_looping(now);
        self.tasks.iter().filter(|task| task.is_running() && !looping.contains(&task.slot)).collect()
    }

    /// The tasks that the scheduler has looked at and found no node for.
    pub fn unschedulable(&self) -> impl Iterator<Item = &Task<'a>> {
        self.tasks.iter().filter(|task| task.is_wanted && task.state == TaskState::PENDING && !task.error.is_empty())
    }

    fn crash_looping(&self, now: Timestamp) -> HashSet<(i64, &'a str)> {
        let has_crashed = |task: &&Task| {
            matches!(task.state, TaskState::FAILED | TaskState::REJECTED | TaskState::COMPLETE)
                && now.duration_since(task.since) < CRASH_MEMORY
        };
        let crashes: Vec<_> = self.tasks.iter().filter(has_crashed).map(|task| task.slot).collect();
        let unproven =
            |task: &&Task| task.is_wanted && !(task.is_running() && now.duration_since(task.since) > RECOVERY);
        let slots = self.tasks.iter().filter(unproven).map(|task| task.slot);
        slots.filter(|slot| crashes.iter().filter(|crashed| *crashed == slot).count() >= CRASHES).collect()
    }

    /// A paused update counts, since any write would resume it. So does one that has no status yet.
    fn is_updating(&self) -> bool {
        let state = self.service.update_status.as_ref().and_then(|status| status.state);
        let differs = |(task, template): (&TaskSpec, &TaskSpec)| {
            task.container_spec != template.container_spec
                || task.resources != template.resources
                || task.force_update != template.force_update
        };
        let is_outdated = |task: &Task| task.is_running() && task.spec.zip(self.template()).is_some_and(differs);
        matches!(state, Some(Update::UPDATING | Update::PAUSED | Update::ROLLBACK_STARTED | Update::ROLLBACK_PAUSED))
            || self.tasks.iter().any(is_outdated)
    }

    pub fn template(&self) -> Option<&'a TaskSpec> {
        self.spec.task_template.as_ref()
    }

    fn inelastic(&self) -> Option<Inelastic> {
        let mode = self.spec.mode.as_ref()?;
        if mode.global.is_some() {
            Some(Inelastic::Global)
        } else if mode.replicated.is_none() {
            Some(Inelastic::Job)
        } else {
            // A second task would share a database's files on the same node, or start without them on another.
            let keeps_data = |mount: &Mount| {
                let is_named = mount.source.as_ref().is_some_and(|name| !name.is_empty());
                mount.typ == Some(MountType::VOLUME) && is_named && mount.read_only != Some(true)
            };
            let mounts = self.template()?.container_spec.as_ref()?.mounts.as_ref()?;
            mounts.iter().any(keeps_data).then_some(Inelastic::ReadWriteOnce)
        }
    }
}
