//! Deployments that look like any other, but whose count cannot be changed freely.

use std::collections::{BTreeMap, HashSet};

use super::counts::DEPLOYMENT;
use super::inventory::{Inventory, Kind, Listed};
use crate::prometheus::Error;
use crate::situation::Inelastic;

pub const OWNER: &str = "kube_deployment_owner";
/// Every Deployment has it, except under the `Recreate` strategy.
pub const SURGE: &str = "kube_deployment_spec_strategy_rollingupdate_max_surge";
pub const CLAIMS: &str = "kube_pod_spec_volumes_persistentvolumeclaims_info";
pub const ACCESS_MODES: &str = "kube_persistentvolumeclaim_access_mode";

/// Marks them as they were at the end of the period, as far as kube-state-metrics exports the signs.
pub async fn mark(
    inventory: &Inventory<'_>,
    namespace: &str,
    workloads: &mut BTreeMap<&str, Listed>,
) -> Result<(), Error> {
    let series = |metric| inventory.catalog().has(metric).then(|| inventory.within(metric, Some(namespace)));
    let owned = series(OWNER).map(|owners| owners.with(r#"owner_name!~"|<none>""#).to_string());
    let recreated = series(DEPLOYMENT.desired).zip(series(SURGE));
    let recreated = recreated.map(|(all, rolling)| format!("{all} unless on (deployment) {rolling}"));
    let mounting = series(CLAIMS).zip(series(ACCESS_MODES)).map(|(claims, modes)| {
        let shared = modes.clone().with(r#"access_mode!~"ReadWriteOnce.*""#);
        format!("{claims} and on (persistentvolumeclaim) ({modes} unless on (persistentvolumeclaim) {shared})")
    });
    let names = async |query: Option<String>, label: &str| {
        let Some(query) = query else { return Ok(HashSet::new()) };
        Ok::<_, Error>(inventory.at_end(&query).await?.iter().map(|it| it.labels.get(label).to_owned()).collect())
    };
    let (owned, recreated, mounting) = futures::try_join!(
        names(owned, DEPLOYMENT.label),
        names(recreated, DEPLOYMENT.label),
        names(mounting, inventory.pod_label(CLAIMS))
    )?;
    for Listed { target, kind, replicas, .. } in workloads.values_mut() {
        let is_among = |deployments: &HashSet<String>| *kind == Kind::Deployment && deployments.contains(&target.name);
        let signs = [
            (is_among(&owned), Inelastic::OperatorOwned),
            (is_among(&recreated), Inelastic::Recreate),
            (target.pod_names().any(|pod| mounting.contains(pod)), Inelastic::ReadWriteOnce),
        ];
        replicas.inelastic = replicas.inelastic.or(signs.into_iter().find(|sign| sign.0).map(|sign| sign.1));
    }
    Ok(())
}
