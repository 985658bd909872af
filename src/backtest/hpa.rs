//! Settings for a team that keeps its HPA, and the patch that applies them.

use serde::Serialize;
use serde_json::json;

use super::Doubt;
use super::model::FittedService;
use crate::simulation::{Hpa, HpaSettings, HpaSweep, Scenario};
use crate::situation::Situation;
use crate::units::Millicores;

/// The part of the SLA's allowance that the settings spend, which leaves the rest for a worse week.
const SPENT: f64 = 0.5;
/// A lower target reacts sooner to what the past did not hold, and is worth this much more cost.
const INSURANCE: f64 = 1.02;

/// The HPA that was best on the earlier history.
#[derive(Debug, Clone, PartialEq, Serialize)]
pub struct HpaProposal {
    /// The CPU target in percent of the request.
    pub target: u32,
    /// The same as CPU per replica, where the request is unknown.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub target_value: Option<Millicores>,
    /// `minReplicas`.
    pub min_replicas: u32,
    /// `maxReplicas`.
    pub max_replicas: u32,
    /// The downscale stabilization window.
    pub window_seconds: u32,
}

impl HpaProposal {
    /// The cheapest settings that keep the SLA with a margin on `earlier`, or that come as near as replicas can.
    pub(super) fn choose(
        earlier: &Scenario<FittedService>,
        allowance: f64,
        assumed_request: Option<Millicores>,
    ) -> Option<Self> {
        let (lowest, max_replicas) = earlier.bounds();
        let score = |settings| earlier.score(&mut Hpa::new(settings));
        let unavoidable = score(HpaSettings { min: max_replicas, ..HpaSettings::stock(100) }).violation_share();
        let goal = (SPENT * allowance).max(unavoidable + SPENT * SPENT * allowance).max(1.05 * unavoidable);
        let best = HpaSweep::default().tuned(earlier, goal)?;

        // Where the minimum does the work, a target that is never reached would look as good as any.
        let targets: Vec<_> = (best.settings.target.min(10)..best.settings.target).collect();
        let too_dear = |target: &u32| {
            score(HpaSettings { target: *target, ..best.settings }).replica_hours > INSURANCE * best.score.replica_hours
        };
        let target = targets.get(targets.partition_point(too_dear)).copied().unwrap_or(best.settings.target);

        // Past the loads on record the model only guesses, which is no ground for a setting that goes into production.
        let is_on_record = |target: &u32| {
            let run = earlier.record(&mut Hpa::new(HpaSettings { target: *target, ..best.settings }));
            Doubt::of_run(earlier.plant.extrapolated(&run)).is_none()
        };
        let targets: Vec<_> = (1..=target).collect();
        let target = targets[..targets.partition_point(is_on_record)].last().copied().unwrap_or(target);
        Some(Self {
            target,
            target_value: assumed_request.map(|request| Millicores((request.0 * f64::from(target) / 100.0).ceil())),
            min_replicas: best.settings.min.max(lowest),
            max_replicas,
            window_seconds: best.settings.window?,
        })
    }

    /// The settings as the simulator takes them. The maximum is the scenario's to enforce.
    pub fn settings(&self) -> HpaSettings {
        HpaSettings { target: self.target, window: Some(self.window_seconds), min: self.min_replicas }
    }

    /// A patch for `kubectl patch --patch-file` or for Kustomize, with any `doubts` as comments.
    pub fn patch(&self, hpa: &HpaName, doubts: &[Doubt]) -> String {
        let target = match self.target_value {
            Some(value) => json!({ "type": "AverageValue", "averageValue": value }),
            None => json!({ "type": "Utilization", "averageUtilization": self.target }),
        };
        let patch = json!({
            "apiVersion": "autoscaling/v2",
            "kind": "HorizontalPodAutoscaler",
            "metadata": hpa,
            "spec": {
                "minReplicas": self.min_replicas,
                "maxReplicas": self.max_replicas,
                "metrics": [{ "type": "Resource", "resource": { "name": "cpu", "target": target } }],
                "behavior": { "scaleDown": { "stabilizationWindowSeconds": self.window_seconds } },
            },
        });
        let cautions: Vec<_> = doubts.iter().map(|doubt| format!("# Caution: {doubt}.\n")).collect();
        let yaml = serde_saphyr::to_string(&patch).expect("any JSON value can be written as YAML");
        format!("# From cbr backtest. `metrics` replaces the HPA's whole list.\n{}{yaml}", cautions.concat())
    }
}

/// The HPA that a patch is for.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct HpaName {
    name: String,
    #[serde(skip_serializing_if = "Option::is_none")]
    namespace: Option<String>,
}

impl HpaName {
    /// `name`, or the workload's autoscaler, or else its own name, as `kubectl autoscale` chooses.
    pub fn of(workload: &Situation, name: Option<&str>) -> Self {
        let (namespace, own) = workload.workload.split_once('/').unzip();
        let autoscaler = workload.replicas.autoscaler.as_ref().map(|autoscaler| autoscaler.name.as_str());
        let name = name.or(autoscaler).or(own).unwrap_or(&workload.workload);
        Self { name: name.to_owned(), namespace: namespace.map(str::to_owned) }
    }
}
