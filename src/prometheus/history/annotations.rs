//! A workload's `cbr.*` annotations, where kube-state-metrics has been told to export them.

use std::collections::BTreeMap;

use super::Listed;
use crate::prometheus::answer::Labels;
use crate::settings::{ANNOTATION_PREFIX, WorkloadSettings};

/// `cbr.time-zone` becomes the label `annotation_cbr_time_zone`.
const LABEL_PREFIX: &str = "annotation_cbr_";

/// Takes the settings from `labels`.
pub fn apply(labels: &Labels, workload: &mut Listed) {
    let ours = labels.with_prefix(LABEL_PREFIX);
    let ours: BTreeMap<_, _> = ours.map(|(name, value)| (format!("{ANNOTATION_PREFIX}{name}"), value.into())).collect();
    match WorkloadSettings::from_annotations(&workload.target.workload(), &ours) {
        Ok(settings) => (workload.target.settings, workload.gaps) = (settings, Vec::new()),
        Err(error) => workload.withhold(vec![error.to_string()]),
    }
}
