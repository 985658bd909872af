//! The proposed HPA against one at 70%, both really run on the later history.

use cbr::backtest::Contender;
use cbr::simulation::{Demand, HpaSweep, Model, Score, counted_share};

use crate::trial::Trial;

pub fn run(traces: &[(String, Demand)]) -> bool {
    let model = Model::preset("cpu-bound").unwrap();
    println!("\nThe proposed HPA against 70%, on the later history: replica-hours and requests over the limit");
    println!("{:22}{:20}{:20}{:24}settings", "", "70%", "proposed", "stock at that share");
    let (mut keeps, mut cheaper) = (0, 0);
    for (name, demand) in traces {
        let trial = Trial::run(&model, demand, false);
        let stock = trial.really(Contender::StockHpa).unwrap();
        let (Some(proposed), Some(proposal)) = (trial.really(Contender::ProposedHpa), &trial.backtest.hpa) else {
            println!("{name:22}no proposal");
            continue;
        };
        // What an operator wants: the SLA kept, and then the lower cost.
        let rank = |score: Score| (score.violation_share().max(model.sla.allowance().0), score.replica_hours);
        keeps += usize::from(rank(proposed) < rank(stock));
        // Violations can always be bought off, so compare also with buying them off by a lower target alone.
        let bought = HpaSweep::default().stock(&trial.truth).at_share(counted_share(proposed.violation_share()));
        cheaper += usize::from(bought.is_none_or(|bought| proposed.replica_hours < bought.replica_hours));
        let cell = |score: Score| format!("{:6.0} {:6.2}%", score.replica_hours, 100.0 * score.violation_share());
        let bought = bought.map_or("out of reach".to_owned(), cell);
        println!("{name:22}{:20}{:20}{bought:24}{}", cell(stock), cell(proposed), proposal.settings());
    }
    let total = traces.len();
    println!("It comes nearer the SLA, or keeps it for less, on {keeps} of {total} traces.");
    println!("It is cheaper than a stock HPA with as few violations on {cheaper} of {total}.");
    2 * keeps > total
}
