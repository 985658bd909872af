//! The proposed HPA against one at 70%, both really run on the later history.

use cbr::backtest::Contender;
use cbr::simulation::{HpaSweep, Score, counted_share};

use crate::markdown;
use crate::trial::Trial;

/// The model on which 70% is a sensible target. On some others it never scales at all.
const FAIR_MODEL: &str = "cpu-bound";

struct Duel<'a> {
    trial: &'a Trial,
    stock: Score,
    proposed: Score,
    /// Violations can always be bought off, and this is what doing so by a lower target alone costs.
    retargeted: Option<Score>,
}

impl<'a> Duel<'a> {
    fn of(trial: &'a Trial) -> Option<Self> {
        let (stock, proposed) = (trial.really(Contender::StockHpa)?, trial.really(Contender::ProposedHpa)?);
        let retargeted = HpaSweep::default().stock(&trial.truth).at_share(counted_share(proposed.violation_share()));
        Some(Self { trial, stock, proposed, retargeted })
    }

    /// What an operator wants: the SLA kept or more nearly so, and then the lower cost.
    fn beats_stock(&self) -> bool {
        let allowance = self.trial.model.sla.allowance().0;
        let rank = |score: Score| (score.violation_share().max(allowance), score.replica_hours);
        rank(self.proposed) < rank(self.stock)
    }

    fn keeps_sla(&self) -> bool {
        self.proposed.violation_share() <= self.trial.model.sla.allowance().0
    }

    fn beats_retargeted(&self) -> bool {
        self.retargeted.is_none_or(|other| self.proposed.replica_hours < other.replica_hours)
    }

    fn beats_stock_on_both(&self) -> bool {
        let [proposed, stock] = [self.proposed, self.stock].map(|score| counted_share(score.violation_share()));
        proposed <= stock && self.proposed.replica_hours < self.stock.replica_hours
    }

    fn cells(&self) -> Vec<String> {
        let cell = |score: Score| format!("{:.0}, {}", score.replica_hours, markdown::percent(score.violation_share()));
        vec![
            self.trial.trace.clone(),
            cell(self.stock),
            cell(self.proposed),
            self.retargeted.map_or("out of reach".to_owned(), |other| format!("{:.0}", other.replica_hours)),
            self.trial.backtest.hpa.iter().map(|proposal| proposal.settings().to_string()).collect(),
        ]
    }
}

pub fn report(trials: &[Trial]) -> bool {
    let is_fair = |trial: &&Trial| trial.model.name == FAIR_MODEL;
    let total = trials.iter().filter(is_fair).count();
    let duels: Vec<_> = trials.iter().filter(is_fair).filter_map(Duel::of).collect();
    markdown::table(
        "The proposed HPA on the later history: replica-hours and requests over the limit (simulated)",
        "Trace|HPA at 70%|Proposed|Hours for that share by the target alone|Settings",
        duels.iter().map(Duel::cells),
    );
    let counts = [Duel::beats_stock, Duel::keeps_sla, Duel::beats_retargeted, Duel::beats_stock_on_both]
        .map(|holds| duels.iter().filter(|duel| holds(duel)).count());
    markdown::table(
        "Traces on which the proposal",
        "Comes nearer the SLA than 70%, or keeps it for less|Keeps the SLA|Costs less than by the target alone|Beats 70% on both cost and violations",
        [counts.map(|count| format!("{count} of {total}")).to_vec()],
    );
    2 * counts[0] > total
}
