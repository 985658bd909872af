//! A local copy of one kind of object, kept current by list and watch.

use std::collections::HashMap;
use std::fmt::Debug;
use std::sync::{Arc, Mutex, PoisonError};
use std::time::{Duration, Instant};

use futures::StreamExt;
use futures::stream::BoxStream;
use kube::Resource;
use kube::core::ApiResource;
use kube::runtime::watcher::{self, Event};
use serde::de::DeserializeOwned;
use tokio::sync::watch;
use tokio::task::AbortHandle;

use super::api::{Api, Failure, WATCH_SECONDS, qualified};
use crate::text::printable;

const FIRST_PAUSE: Duration = Duration::from_millis(200);
const LONGEST_PAUSE: Duration = Duration::from_secs(20);
/// A watch that lasted this long starts the pauses afresh.
const STEADY: Duration = Duration::from_secs(30);

type Objects<T> = HashMap<String, Arc<T>>;

/// Whether a mirror can be trusted.
#[derive(Debug, Clone)]
enum Health {
    Listing,
    Current,
    Failed(Failure),
}

/// The task that fills a mirror. It ends when this is dropped.
#[derive(Debug)]
pub struct Feed {
    pub resource: ApiResource,
    health: watch::Receiver<Health>,
    task: AbortHandle,
}

impl Feed {
    /// Waits for a list that is under way, and tells whether the mirror is current.
    pub async fn check(&self, api: &Api) -> Result<(), Failure> {
        let mut health = self.health.clone();
        let listed = health.wait_for(|health| !matches!(health, Health::Listing));
        match tokio::time::timeout(api.timeout.duration(), listed).await {
            Ok(Ok(health)) => match &*health {
                Health::Failed(failure) => Err(failure.clone()),
                Health::Current | Health::Listing => Ok(()),
            },
            Ok(Err(_)) => Err(Failure::Broken("the watch has ended".to_owned())),
            Err(_) => Err(Failure::timed_out(api.timeout)),
        }
    }
}

impl Drop for Feed {
    fn drop(&mut self) {
        self.task.abort();
    }
}

/// The objects of one kind. After a failure they are the last that were seen.
#[derive(Debug)]
pub struct Mirror<T> {
    pub feed: Feed,
    objects: Arc<Mutex<Objects<T>>>,
}

impl<T: Send + Sync + 'static> Mirror<T> {
    /// Starts to mirror `resource`, keeping what `reduce` makes of each object.
    pub fn start<K>(
        api: &Api,
        resource: ApiResource,
        selector: Option<&str>,
        reduce: impl Fn(K) -> T + Send + Sync + 'static,
    ) -> Self
    where
        K: Resource<DynamicType = ApiResource, Scope = kube::core::DynamicResourceScope>,
        K: Clone + Debug + DeserializeOwned + Send + 'static,
    {
        let endpoint = match api.namespace_of(&resource) {
            Some(namespace) => kube::Api::namespaced_with(api.client.clone(), namespace, &resource),
            None => kube::Api::all_with(api.client.clone(), &resource),
        };
        let config = watcher::Config { label_selector: selector.map(str::to_owned), ..watcher::Config::default() };
        let config = config.timeout(WATCH_SECONDS);
        let events = move || watcher::watcher(endpoint.clone(), config.clone()).boxed();
        let (report, health) = watch::channel(Health::Listing);
        let objects = Arc::default();
        let task =
            tokio::spawn(follow(qualified(&resource), events, reduce, Arc::clone(&objects), report)).abort_handle();
        Self { feed: Feed { resource, health, task }, objects }
    }

    pub fn objects(&self) -> Vec<Arc<T>> {
        self.objects.lock().unwrap_or_else(PoisonError::into_inner).values().cloned().collect()
    }
}

/// Lists again after any failure: a watcher that resumes by itself does not tell when it has caught up.
async fn follow<K: Resource, T>(
    name: String,
    start: impl Fn() -> BoxStream<'static, watcher::Result<Event<K>>>,
    reduce: impl Fn(K) -> T,
    objects: Arc<Mutex<Objects<T>>>,
    report: watch::Sender<Health>,
) {
    let objects = || objects.lock().unwrap_or_else(PoisonError::into_inner);
    let uid = |object: &K| object.meta().uid.clone().unwrap_or_default();
    let mut pause = FIRST_PAUSE;
    loop {
        let (mut events, mut listed, mut current_since) = (start(), Objects::new(), None);
        let failure = loop {
            match events.next().await {
                Some(Ok(Event::Init)) => listed.clear(),
                Some(Ok(Event::InitApply(object))) => drop(listed.insert(uid(&object), Arc::new(reduce(object)))),
                Some(Ok(Event::InitDone)) => {
                    *objects() = std::mem::take(&mut listed);
                    current_since = Some(Instant::now());
                    report.send_replace(Health::Current);
                }
                Some(Ok(Event::Apply(object))) => drop(objects().insert(uid(&object), Arc::new(reduce(object)))),
                Some(Ok(Event::Delete(object))) => drop(objects().remove(&uid(&object))),
                Some(Err(error)) => break Failure::from(error),
                None => return,
            }
        };
        if current_since.is_some_and(|since| since.elapsed() > STEADY) {
            pause = FIRST_PAUSE;
        }
        // One lost or expired watch is routine, and worth a round's wait.
        let routine = current_since.is_some() && pause == FIRST_PAUSE;
        if routine {
            tracing::info!("listing {name} again: {}", printable(&failure.to_string()));
        }
        report.send_replace(if routine { Health::Listing } else { Health::Failed(failure) });
        tokio::time::sleep(pause.mul_f64(rand::random_range(0.5..1.0))).await;
        pause = LONGEST_PAUSE.min(pause * 2);
    }
}
