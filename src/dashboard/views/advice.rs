//! One advice in words: its headline, and its reasons and guards.

use ratatui::buffer::Buffer;
use ratatui::layout::Rect;
use ratatui::text::{Line, Span};

use crate::advice::{Advice, Basis, Counts, Direction, ReasonCode};
use crate::dashboard::snapshot::{Snapshot, Study, Subject};
use crate::dashboard::theme::{self, ACCENT, BAD, FAINT, STRONG, WARNING};
use crate::dashboard::widgets::{abridge, fit, hanging, panel, write, write_lines};
use crate::dashboard::words;
use crate::situation::Situation;

/// The advice in a few words.
pub fn verdict(advice: &Advice) -> Span<'static> {
    let Counts { current, recommended, .. } = advice.replicas;
    let (mark, style) = theme::of_direction(advice.action);
    let text = match advice.action {
        Direction::ScaleUp => format!("{mark} scale up {current} → {recommended}"),
        Direction::ScaleDown => format!("{mark} scale down {current} → {recommended}"),
        Direction::Hold => format!("{mark} hold at {current}"),
    };
    Span::styled(text, style.bold())
}

/// The SLA's state, or why it has none.
pub fn standing(advice: &Advice) -> Span<'static> {
    let is_blind = advice.sla.is_none() && advice.has(ReasonCode::NoData);
    if is_blind { Span::styled("? no data", WARNING) } else { words::state(advice.sla) }
}

pub fn basis(advice: &Advice) -> String {
    match advice.basis {
        Basis::None => "no basis".to_owned(),
        basis => format!("{basis} {:.2}", advice.confidence),
    }
}

/// The row that says what a view is about.
pub fn headline(data: &Snapshot, subject: &Subject, area: Rect, buffer: &mut Buffer) {
    let gap = || Span::raw("  ");
    let facts = match subject {
        Subject::Live(latest) => {
            let advice = &latest.advice;
            let state = match data.staleness(advice.time) {
                Some(age) => Span::styled(format!("◌ stale for {}", words::age(age)), BAD.bold()),
                None => standing(advice),
            };
            vec![gap(), state, gap(), verdict(advice), gap(), Span::styled(basis(advice), FAINT)]
        }
        Subject::Case(case) => {
            let when = Span::styled(format!("case, {}", words::when(case, "%F %R")), WARNING);
            vec![gap(), when, gap(), words::action(case.action), ", then ".into(), words::state(case.outcome.sla)]
        }
    };
    // A long name gives way to the facts.
    let room = usize::from(area.width).saturating_sub(facts.iter().map(Span::width).sum()).max(16);
    let mut line = fit(Span::styled(format!(" {}", words::workload(subject.situation())), STRONG).into(), room);
    line.extend(facts);
    write(buffer, area, line);
}

pub fn code(code: ReasonCode) -> Span<'static> {
    Span::styled(code.to_string(), if code.is_guard() { WARNING } else { ACCENT })
}

pub fn of_study(Study { subject, advice, .. }: &Study, area: Rect, buffer: &mut Buffer) {
    let title = match subject {
        Subject::Live(_) => "Reasons".to_owned(),
        Subject::Case(_) => format!("Today's advice: {}", verdict(advice)),
    };
    reasons(&title, advice, subject.situation(), area, buffer);
}

/// The panel of reasons, the deciding one first. A long one does not push a guard out of sight.
pub fn reasons(title: &str, advice: &Advice, situation: &Situation, area: Rect, buffer: &mut Buffer) {
    let Counts { recommended, unguarded, .. } = advice.replicas;
    let remark = if unguarded == recommended { String::new() } else { format!("{unguarded} before the guards") };
    let inner = panel(buffer, area, title, Line::styled(remark, WARNING));
    let item = |lead: String, style, text: &str| hanging(Span::styled(lead, style), &words::safe(text), 2, inner.width);
    let reasons = advice.reasons.iter().map(|reason| {
        let kind = if reason.code.is_guard() { "guard " } else { "" };
        item(format!("{kind}{}: ", reason.code), code(reason.code).style.bold(), &reason.message)
    });
    let gaps = situation.gaps.iter().map(|gap| item("missing: ".to_owned(), BAD, gap));
    write_lines(buffer, inner, abridge(reasons.chain(gaps).collect(), inner));
}
