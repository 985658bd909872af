//! A workload's requests, errors, latency and backlog through time.

use super::reader::{Column, Reader};
use crate::history::Sample;
use crate::prometheus::answer::Series;
use crate::prometheus::containers::Reach;
use crate::prometheus::custom::{self, Signal};
use crate::prometheus::histogram::Histogram;
use crate::prometheus::layout::Layout;
use crate::prometheus::source::Source;
use crate::prometheus::{Error, Missing, Target, Traffic};

/// Fills in the traffic from the first source that has any, then from custom queries. Returns what is missing, and why.
pub async fn read(
    reader: &Reader<'_>,
    layout: &Layout,
    target: &Target,
    cluster: Option<&str>,
    samples: &mut [Sample],
) -> Result<Vec<String>, Error> {
    let mut gaps = Vec::new();
    let mut own = Vec::new();
    for (signal, query) in custom::queries_of(target, cluster, layout.longest_window()) {
        let column = custom_column(reader, &query).await?;
        gaps.extend(column.as_ref().err().map(|why| format!("no {signal}: {why}")));
        own.push((signal, column.unwrap_or_else(|_| vec![None; samples.len()])));
    }
    let mut found = None;
    for source in &layout.sources {
        let mut rates = reader.column(Some(source.rate(Reach::Workload(target)))).await?;
        if rates.iter().any(Option::is_some) {
            withhold_edges(&mut rates, (source.pace.window as usize - 1) / reader.grid.step as usize);
            found = Some((source, rates));
            break;
        }
    }

    let (mut first, mut why_no_latency) = (0, None);
    for chunk in reader.chunks() {
        let steps = first..first + chunk.grid.len;
        first = steps.end;
        let detected = match &found {
            Some((source, rates)) => {
                measure(&chunk, source, target, &rates[steps.clone()], &samples[steps.clone()]).await?
            }
            None => vec![Traffic::missing(Missing::NoSeries); steps.len()],
        };
        for (step, mut traffic) in steps.zip(detected) {
            for (signal, column) in &own {
                traffic.set(*signal, column[step].ok_or(Missing::NotWanted));
            }
            let sample = &mut samples[step];
            (sample.requests_per_second, sample.error_rate) =
                (traffic.requests_per_second.ok(), traffic.error_rate.ok());
            (sample.violation_rate, sample.backlog) = (traffic.violation_rate.ok(), traffic.backlog.ok());
            (sample.latency, sample.queue_age) = (traffic.latency.as_ref().ok().copied(), traffic.queue_age.ok());
            if sample.requests_per_second.is_some() || why_no_latency.is_none() {
                why_no_latency = traffic.latency.err();
            }
        }
    }
    let is_unexplained = own.iter().all(|(signal, _)| *signal != Signal::Latency);
    if target.latency_sla().is_some() && is_unexplained && samples.iter().all(|sample| sample.latency.is_none()) {
        gaps.extend(why_no_latency.map(|why| format!("no latency: {why}")));
    }
    Ok(gaps)
}

/// Drops `steps` rates on each side of a gap, where `rate` spreads a few samples over its whole window and reads low.
fn withhold_edges(rates: &mut Column, steps: usize) {
    let gaps: Vec<_> = (0..rates.len()).filter(|step| rates[*step].is_none()).collect();
    for gap in gaps {
        let end = rates.len().min(gap + steps + 1);
        rates[gap.saturating_sub(steps)..end].fill(None);
    }
}

/// The traffic at each step of one chunk.
async fn measure(
    chunk: &Reader<'_>,
    source: &Source,
    target: &Target,
    rates: &[Option<f64>],
    samples: &[Sample],
) -> Result<Vec<Traffic>, Error> {
    let reach = Reach::Workload(target);
    let if_served = |query| rates.iter().any(Option::is_some).then_some(query);
    let failures = chunk.column(if_served(source.failures(reach))).await?;
    let failing_scrapes = chunk.column(if_served(format!("count({} == 0)", source.health(reach)))).await?;
    let mut bounds: Vec<(f64, Column)> = Vec::new();
    let mut native = Vec::new();
    if let Some(query) = target.latency_sla().and(source.durations(reach)).and_then(if_served) {
        let take = |series: &Series| {
            native
                .extend(series.histograms().filter_map(|(time, histogram)| Some((chunk.grid.index(time)?, histogram))));
            if let Some(bound) = source.bound_of(&series.labels) {
                let mut column = vec![None; rates.len()];
                chunk.steps(series).for_each(|(step, count)| column[step] = Some(count));
                bounds.push((bound, column));
            }
        };
        chunk.each(&query, take).await?;
    }
    bounds.sort_by(|a, b| a.0.total_cmp(&b.0));
    let (mut native, mut buckets) = (native.into_iter().peekable(), Vec::new());
    let traffic = samples.iter().enumerate().map(|(step, sample)| {
        buckets.clear();
        buckets.extend(bounds.iter().filter_map(|(bound, column)| Some((*bound, column[step]?))));
        let durations = native.next_if(|(at, _)| *at == step).map(|(_, histogram)| histogram);
        let durations = durations.or_else(|| Histogram::from_cumulative(&mut buckets));
        // A pod that is not ready yet cannot be scraped either, and hides no requests.
        let starting = sample.replicas.zip(sample.ready).map_or(0, |(desired, ready)| desired.saturating_sub(ready));
        let excused = if source.scraped_pods.is_some() { starting } else { 0 };
        match rates[step] {
            Some(_) if failing_scrapes[step] > Some(excused.into()) => Traffic::missing(Missing::Blind("a pod".into())),
            Some(rate) => {
                Traffic::measured(rate, failures[step].unwrap_or(0.0), durations.as_ref(), target.latency_sla())
            }
            None => Traffic::missing(Missing::NoSeries),
        }
    });
    Ok(traffic.collect())
}

/// The values of a custom query. Its series may follow each other, but not overlap.
async fn custom_column(reader: &Reader<'_>, query: &str) -> Result<Result<Column, Missing>, Error> {
    let (mut column, mut depth) = (vec![None; reader.grid.len], vec![0; reader.grid.len]);
    let answered = reader.each(query, |series| {
        for (step, value) in reader.steps(series) {
            (column[step], depth[step]) = (Some(value), depth[step] + 1);
        }
    });
    match answered.await {
        Err(Error::Rejected(why) | Error::TooLarge(why)) => return Ok(Err(Missing::Rejected(why))),
        other => other?,
    }
    Ok(match depth.into_iter().max().unwrap_or_default() {
        0 => Err(custom::nothing()),
        1 => Ok(column),
        many => Err(custom::several(many)),
    })
}
