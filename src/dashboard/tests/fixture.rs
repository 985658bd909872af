//! An app on fixed data. No advisor takes part, so tuning it changes no frame.

use std::sync::Arc;

use jiff::{SignedDuration, Timestamp};
use serde::de::DeserializeOwned;
use serde_json::{Value, json};

use crate::advice::{Direction, LoadUnit};
use crate::case::Case;
use crate::dashboard::app::App;
use crate::dashboard::query::Query;
use crate::dashboard::snapshot::{Fleet, Knowledge, Mode, Shelf, Snapshot, Study, Subject, Update};
use crate::dashboard::trial::{Answer, Trial};
use crate::fuzzy::{Inputs, Rules};
use crate::similarity::{Precedent, Weights};
use crate::store::{Latest, LogEntry};
use crate::units::Seconds;

/// Friday 27 November 2026, 18:05 UTC.
pub const NOW: Timestamp = Timestamp::constant(1_795_802_700, 0);

fn parse<T: DeserializeOwned>(value: Value) -> T {
    serde_json::from_value(value).unwrap()
}

fn minutes_ago(minutes: i64) -> Timestamp {
    NOW - SignedDuration::from_mins(minutes)
}

/// The data that the loader would find. Every text that a user supplies starts with `text`.
pub struct World {
    pub text: String,
    pub fleet: Vec<Arc<Latest>>,
    pub cases: Vec<Arc<Case>>,
}

fn latency_at(load_each: f64) -> f64 {
    0.04 + 0.26 * (load_each / 100.0).powi(5)
}

fn situation(text: &str, name: &str, age: i64, replicas: u32, load: f64, node: &str) -> Value {
    let each = load / f64::from(replicas);
    json!({
        "workload": format!("{text}{name}"), "time": minutes_ago(age), "replicas": {"current": replicas},
        "load": {"requests_per_second": load},
        "node": {"type": format!("{text}{node}"), "utilization": {"cpu": 0.7 * each, "memory": 58}},
        "container": {"resources": {"cpu": "500m", "memory": "512Mi"}, "utilization": {"cpu": 0.9 * each, "memory": 61}},
        "services": [{"name": format!("{text}api"), "slas": [
            {"kind": "latency", "percentile": 99, "limit": "250ms", "value": format!("{}s", latency_at(each))},
        ]}],
    })
}

fn latest(text: &str, name: &str, age: i64, [current, hpa, advised]: [u32; 3], load: f64) -> Latest {
    let situation: crate::situation::Situation = parse(situation(text, name, age, current, load, "m5.xlarge"));
    let advice = parse(json!({
        "workload": situation.workload, "time": situation.time, "sla": situation.sla_state(),
        "action": Direction::between(current, advised),
        "replicas": {"current": current, "recommended": advised, "unguarded": advised + 1},
        "basis": "cases", "confidence": 0.82, "neighbours": [],
        "autoscaler": (hpa > 0).then(|| json!({"kind": "HorizontalPodAutoscaler", "name": name, "desired": hpa})),
        "plan": {"unit": "requests-per-second", "load": load, "expected_load": 1.1 * load, "capacity": 95},
        "reasons": [
            {"code": "precedent", "message": format!("{text}On 20 Nov, 5 replicas held the SLA at 82 requests/s each, and 4 did not.")},
            {"code": "at-max", "message": format!("The HPA allows {advised} at most.")},
        ],
    }));
    Latest { situation, advice }
}

impl World {
    pub fn empty() -> Self {
        Self { text: String::new(), fleet: Vec::new(), cases: Vec::new() }
    }

    pub fn new(text: &str) -> Self {
        let fleet = [
            latest(text, "auth/sessions", 0, [3, 0, 3], 190.0),
            latest(text, "old/removed", 300, [2, 0, 5], 240.0),
            latest(text, "shop/catalog", 0, [12, 12, 7], 480.0),
            latest(text, "shop/checkout", 0, [4, 5, 6], 410.0),
            latest(text, "shop/search", 0, [8, 8, 9], 740.0),
        ];
        let case = |number: u32| {
            let (name, from) = (["shop/checkout", "shop/search"][number as usize % 2], 3 + number % 4);
            let (load, to) = (f64::from(from * (100 - 9 * (number % 5))), from + (number + 2) % 3);
            let latency = latency_at(load / f64::from(to));
            Arc::new(parse(json!({
                "id": format!("{text}case-{number}"), "origin": "observed",
                "situation": situation(text, name, 10_080 + 95 * i64::from(number), from, load, "c5.xlarge"),
                "action": {"from": from, "to": to, "by": "hpa"},
                "outcome": {"sla": if latency < 0.25 { "green" } else { "red" }, "latency": format!("{latency}s")},
            })))
        };
        Self { text: text.to_owned(), fleet: fleet.map(Arc::new).to_vec(), cases: (0..600).map(case).collect() }
    }

    pub fn app(&self) -> App {
        let weights = Weights::default();
        let weights = weights.with_terms(weights.terms().named().map(|_| 0.1).into());
        let mut app = App::new(Snapshot::new(Mode::Store, Knowledge { weights, ..Knowledge::default() }, NOW));
        app.absorb(Update::Served(true));
        self.reload(&mut app);
        app
    }

    pub fn reload(&self, app: &mut App) {
        app.absorb(Update::Fleet(Fleet { workloads: self.fleet.clone(), stale_after: Seconds(210.0) }));
        self.answer(app);
    }

    /// Plays the loader. A list must arrive before the app can ask about its case, hence twice.
    pub fn answer(&self, app: &mut App) {
        for _ in 0..2 {
            for query in app.wanted().queries {
                app.absorb(self.update(query));
            }
        }
    }

    fn update(&self, query: Query) -> Update {
        match query {
            Query::Trends(workloads) => {
                let trend = |shift: usize| (0..60).map(|minute| Some(wave(minute * 3 + 40 * shift as i64))).collect();
                Update::Trends(workloads.into_iter().enumerate().map(|(at, workload)| (workload, trend(at))).collect())
            }
            Query::Shelf(listing) => {
                let admitted: Vec<_> = self.cases.iter().filter(|case| listing.filter.admits(case)).cloned().collect();
                let cases = admitted.iter().skip(listing.offset).take(listing.limit).cloned().collect();
                Update::Shelf(Shelf { listing, total: admitted.len(), cases })
            }
            Query::Study(subject) => Update::Study(Box::new(self.study(subject))),
            Query::Trial(subject, knobs) => {
                let Study { subject, advice, memory, precedents, .. } = self.study(subject);
                let before = Answer { situation: subject.situation().clone(), advice, precedents };
                let mut after = Answer { situation: knobs.apply(&before.situation, &memory), ..before.clone() };
                after.advice = latest(&self.text, "", 0, [4, 0, 5], 330.0).advice;
                after.precedents[0].case = Arc::clone(&self.cases[7]);
                let [first, second] = [1, 2].map(|rank| Arc::clone(&before.precedents[rank].case));
                (after.precedents[1].case, after.precedents[2].case) = (second, first);
                Update::Trial(Box::new(Trial { subject, memory, before, after }))
            }
        }
    }

    fn study(&self, subject: Subject) -> Study {
        let entry = |age: i64| {
            let replicas_for = |load: f64| (load / 88.0).ceil() as u32;
            let (load, current) = (wave(age), replicas_for(wave(age + 25)));
            let Latest { situation, advice } = latest("", "", age, [current, current, replicas_for(1.1 * load)], load);
            LogEntry::of(&situation, &advice)
        };
        // The loop was down for twenty minutes.
        let log: Vec<_> = (0..180).rev().step_by(2).filter(|age| !(100..120).contains(age)).map(entry).collect();
        let point = |each: u32| json!({"load": each, "latency": format!("{}s", latency_at(each.into())), "violation_rate": 0, "minutes": 30});
        let precedent = |(rank, case): (usize, &Arc<Case>)| {
            let load = 0.01 * rank as f64;
            let terms = json!({"node_type": 0.008, "container_utilization": 0.021, "replicas": 0.012, "load": load});
            Precedent { case: Arc::clone(case), osim: 0.041 + load, terms: parse(terms) }
        };
        Study {
            advice: match &subject {
                Subject::Live(latest) => latest.advice.clone(),
                Subject::Case(_) => latest(&self.text, "", 0, [3, 0, 4], 300.0).advice,
            },
            subject,
            load: log.iter().map(|entry| (entry.time.as_second() as f64, entry.requests)).collect(),
            unit: LoadUnit::RequestsPerSecond,
            log,
            memory: parse(json!({
                "unit": "requests-per-second", "capacity": 95, "minutes": 900,
                "curve": (20..=110).step_by(5).map(point).collect::<Vec<_>>(),
            })),
            precedents: self.cases.iter().take(6).enumerate().map(precedent).collect(),
            inference: Some(Rules::default().infer(&Inputs::new(0.92, 0.6, 4, 20))),
        }
    }
}

/// The load `age` minutes ago: a slow rise, with a zigzag on it.
fn wave(age: i64) -> f64 {
    (410 - age - 2 * (40 - (age % 80 - 40).abs())) as f64
}
