//! A workload's `cbr.*` annotations, where kube-state-metrics has been told to export them.

use std::collections::BTreeMap;

use super::Listed;
use crate::prometheus::answer::Labels;
use crate::settings::{ANNOTATION_PREFIX, WorkloadSettings};

/// `cbr.time-zone` becomes the label `annotation_cbr_time_zone`.
const LABEL_PREFIX: &str = "annotation_cbr_";

/// Takes the settings from `labels`. A misspelt one may have meant "hands off", so it stops advice and learning.
pub fn apply(labels: &Labels, workload: &mut Listed) {
    let ours = labels.with_prefix(LABEL_PREFIX);
    let ours: BTreeMap<_, _> = ours.map(|(name, value)| (format!("{ANNOTATION_PREFIX}{name}"), value.into())).collect();
    let settings = WorkloadSettings::from_annotations(&workload.target.workload(), &ours);
    workload.gaps = settings.as_ref().err().map(ToString::to_string).into_iter().collect();
    let hands_off = WorkloadSettings { paused: Some(true), learn: Some(false), ..WorkloadSettings::default() };
    workload.target.settings = settings.unwrap_or(hands_off);
}
