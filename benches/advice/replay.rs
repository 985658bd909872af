//! How fast the real binary replays a history through standard input.

use std::fs::File;
use std::io::{BufRead, BufReader, BufWriter, Write};
use std::process::Stdio;
use std::time::Instant;

use anyhow::ensure;
use cbr::simulation::{Hpa, HpaSettings};

use crate::report::{table, target, whole};
use crate::support::Sandbox;
use crate::trial::Trial;

pub fn run(trial: &Trial) -> anyhow::Result<()> {
    let sandbox = Sandbox::new();
    let path = sandbox.dir().join("situations.jsonl");
    let situations = trial.scenario().situations(&mut Hpa::new(HpaSettings::stock(30)));
    let mut file = BufWriter::new(File::create(&path)?);
    for situation in &situations {
        writeln!(file, "{}", serde_json::to_string(situation)?)?;
    }
    file.flush()?;

    let mut command = sandbox.command(&["watch", "--source", "stdin", "--output", "json"]);
    let mut child = command.stdin(File::open(&path)?).stdout(Stdio::piped()).spawn()?;
    let mut times = vec![Instant::now()];
    for line in BufReader::new(child.stdout.take().expect("it is piped")).lines() {
        ensure!(line?.contains("\"recommended\""), "a line got no advice");
        times.push(Instant::now());
    }
    ensure!(child.wait()?.success() && times.len() == situations.len() + 1, "the replay ended early");

    let quarter = situations.len() / 4;
    let speed = |part: usize| quarter as f64 / (times[(part + 1) * quarter] - times[part * quarter]).as_secs_f64();
    let speeds = [0, 1, 2, 3].map(speed);
    let title =
        format!("Situations a second through stdin, in each quarter of {} from {}", situations.len(), trial.trace);
    table(&title, "first|second|third|fourth", [speeds.map(whole).to_vec()]);
    target(
        "microseconds a situation, in the slowest quarter",
        1e6 / speeds.into_iter().fold(f64::MAX, f64::min),
        200.0,
    );
    target("time of the fourth quarter over the second", speeds[1] / speeds[3], 1.25);
    Ok(())
}
