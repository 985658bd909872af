//! A small HTTP service with a known capacity, and a load generator for it. It needs only `std`.

mod load;
mod serve;

use std::error::Error;
use std::net::ToSocketAddrs;
use std::time::Duration;

const USAGE: &str = "usage: lab-service serve PORT CPU_MS WAIT_MS
       lab-service load REQUESTS_PER_SECOND SECONDS HOST:PORT...
       lab-service pause";

fn main() -> Result<(), Box<dyn Error>> {
    let args: Vec<String> = std::env::args().skip(1).collect();
    let millis = |text: &str| text.parse().map(|millis: f64| Duration::from_secs_f64(millis / 1000.0));
    match args.iter().map(String::as_str).collect::<Vec<_>>()[..] {
        ["serve", port, cpu, wait] => {
            serve::run(port.parse()?, serve::Cost { cpu: millis(cpu)?, wait: millis(wait)? })?;
        }
        ["load", rate, seconds, ref targets @ ..] if !targets.is_empty() => {
            let resolved: Result<Vec<_>, _> = targets.iter().map(ToSocketAddrs::to_socket_addrs).collect();
            let length = Duration::from_secs(seconds.parse()?);
            let load = load::Load::start(length);
            load.aim(rate.parse()?, resolved?.into_iter().flatten().collect());
            std::thread::sleep(length);
            for answer in load.take_answers() {
                println!("{}", answer.map_or("failed".to_owned(), |latency| latency.as_secs_f64().to_string()));
            }
        }
        // Holds a pod's namespaces open.
        ["pause"] => loop {
            std::thread::park();
        },
        _ => {
            eprintln!("{USAGE}");
            std::process::exit(2);
        }
    }
    Ok(())
}
