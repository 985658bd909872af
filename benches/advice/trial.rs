//! One trace on one model.

use std::sync::{Arc, OnceLock};

use anyhow::{Context, ensure};
use cbr::advisor::{Advisor, Tuning};
use cbr::simulation::{Cbr, DAY, Demand, Model, PRESETS, Scenario, Score, Service};

use crate::Options;

/// The advisor is never tuned on these traces.
const HELD_OUT_TRACES: [&str; 2] = ["ms-mongo-04", "alibaba-llm-m-large"];

/// Scoring starts after three days.
pub const SCORED_FROM: usize = 3 * DAY;

pub struct Trial {
    pub trace: String,
    pub demand: Arc<Demand>,
    pub model: Model,
    /// The trace or the model is held out from tuning.
    pub held_out: bool,
    pub seed: u64,
    retrieval: bool,
    advised: OnceLock<Score>,
}

impl Trial {
    /// Every chosen trace on every chosen model.
    pub fn select(options: &Options) -> anyhow::Result<Vec<Self>> {
        let chosen = |filters: &[String], name: &str, held_out: bool| match filters {
            [] => options.held_out || !held_out,
            _ => filters.iter().any(|filter| name.contains(filter)),
        };
        let folder = options.data.join("traces");
        let entries = folder.read_dir().with_context(|| format!("cannot list {}", folder.display()))?;
        let mut paths = entries.map(|entry| Ok(entry?.path())).collect::<std::io::Result<Vec<_>>>()?;
        paths.sort();
        let mut trials = Vec::new();
        for path in paths.iter().filter(|path| path.extension().is_some_and(|extension| extension == "csv")) {
            let trace = path.file_stem().unwrap_or_default().to_string_lossy();
            let trace_held_out = HELD_OUT_TRACES.contains(&&*trace);
            if !chosen(&options.traces, &trace, trace_held_out) {
                continue;
            }
            let mut demand = Demand::read_trace(path)?;
            demand.rates.truncate(options.days.map_or(usize::MAX, |days| days * DAY));
            ensure!(demand.rates.len() >= 7 * DAY, "{trace} needs at least 7 days");
            let demand = Arc::new(demand);
            for preset in PRESETS.iter().filter(|preset| chosen(&options.models, preset.name, preset.held_out)) {
                trials.push(Self {
                    trace: trace.to_string(),
                    demand: Arc::clone(&demand),
                    model: Model::resolve(preset.name)?,
                    held_out: trace_held_out || preset.held_out,
                    seed: options.seed,
                    retrieval: !options.no_retrieval,
                    advised: OnceLock::new(),
                });
            }
        }
        ensure!(!trials.is_empty(), "no trace and model match the filters");
        Ok(trials)
    }

    /// The trace, marked if it or the model is held out, and the model.
    pub fn labels(&self) -> Vec<String> {
        vec![format!("{}{}", self.trace, if self.held_out { "*" } else { "" }), self.model.name.clone()]
    }

    /// The scenario, scored after day 3.
    pub fn scenario(&self) -> Scenario<Service> {
        let mut scenario = self.model.scenario(&self.demand, self.seed);
        scenario.scored.start = SCORED_FROM;
        scenario
    }

    /// The advisor with default settings and an empty store.
    pub fn advisor(&self) -> Cbr {
        self.advisor_with(Tuning::default())
    }

    pub fn advisor_with(&self, tuning: Tuning) -> Cbr {
        let advisor = Advisor::new(tuning);
        if self.retrieval { Cbr::new(advisor) } else { Cbr::without_retrieval(advisor) }
    }

    /// The default advisor's score, which several sections need.
    pub fn advised(&self) -> Score {
        *self.advised.get_or_init(|| self.scenario().score(&mut self.advisor()))
    }
}
