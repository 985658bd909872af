//! Why: the situation beside a precedent, term by term.

use ratatui::buffer::Buffer;
use ratatui::layout::Constraint::{Fill, Length};
use ratatui::layout::{Layout, Rect};
use ratatui::text::{Line, Span};
use strum::VariantArray;

use super::{advice, is_wide, precedents, taxonomy, tree};
use crate::dashboard::app::App;
use crate::dashboard::snapshot::Study;
use crate::dashboard::theme::{ADVISED, FAINT, PLAIN, STRONG};
use crate::dashboard::widgets::{Column, Table, bar, panel, write_lines};
use crate::dashboard::words::{self, safe};
use crate::similarity::{Precedent, Weights};
use crate::situation::{Characteristic, Situation};

const BAR: usize = 3;
const TERMS: [Column; 6] = [
    Column::left("TERM", 14).up_to(16),
    Column::left("NOW", 10).up_to(34),
    Column::left("THEN", 10).up_to(34),
    Column::left("DISTANCE", 8).up_to(u16::MAX).optional(1),
    Column::right("", 5).up_to(7),
    Column::right("WEIGHT", 6).optional(2),
];

pub fn draw(app: &App, study: &Study, area: Rect, buffer: &mut Buffer) {
    let (now, knowledge) = (study.subject.situation(), &app.data.knowledge);
    let Some(precedent) = study.precedents.get(app.row).or(study.precedents.last()) else {
        return precedents::draw(&[], None, None, panel(buffer, area, "Precedents", ""), buffer);
    };
    let then = &precedent.case.situation;
    let needed = precedent.terms.named().len() as u16 + 3;
    let [terms, lower] = area.layout(&Layout::vertical([Length(needed), Fill(1)]));
    let trees_height = if lower.height >= 22 { (lower.height / 3).min(14) } else { 0 };
    let [trees, lower] = lower.layout(&Layout::vertical([Length(trees_height), Fill(1)]));
    let reasons_height = if lower.height >= 20 { (lower.height - 15).min(8) } else { 0 };
    let [lower, reasons] = lower.layout(&Layout::vertical([Fill(1), Length(reasons_height)]));
    let [list, places] =
        lower.layout(&Layout::horizontal([Fill(1), if is_wide(area) { Fill(1) } else { Length(area.width * 2 / 3) }]));

    draw_terms(now, precedent, &knowledge.weights, terms, buffer);
    precedents::draw(&study.precedents, None, Some(app.row), panel(buffer, list, "Precedents", ""), buffer);
    advice::of_study(study, reasons, buffer);
    taxonomy::draw(&knowledge.taxonomies, [now, then], places, buffer);

    let [left, right] = trees.layout(&Layout::horizontal([Fill(1); 2]));
    let mut lines = tree::situation(now);
    lines.push(Line::from(vec![Span::styled("advice  ", STRONG), advice::verdict(&study.advice)]));
    let inner = panel(buffer, left, "Now", words::time(now.time, "%F %R"));
    write_lines(buffer, inner, lines);
    let inner = panel(buffer, right, "Then", safe(&precedent.case.id));
    write_lines(buffer, inner, tree::case(&precedent.case));
}

fn draw_terms(
    now: &Situation,
    Precedent { case, osim, terms }: &Precedent,
    weights: &Weights,
    area: Rect,
    buffer: &mut Buffer,
) {
    let when = Span::raw(format!("{}: ", words::when(case, "%a %F %R")));
    let remark = vec![when, words::action(case.action), ", then ".into(), words::state(case.outcome.sla)];
    let mut columns = TERMS;
    if *osim < 10.0 {
        columns[BAR + 1] = Column::right("", 5);
    }
    if !is_wide(area) {
        columns[BAR + 2] = Column::right("", 0);
    }
    let table = Table::new(panel(buffer, area, &format!("osim {osim:.3}"), remark), columns);
    let (terms, weights) = (terms.named(), weights.terms().named());
    // A near precedent has short bars, and is not stretched to look far.
    let longest = terms.iter().map(|(_, distance)| *distance).fold(0.05, f64::max);
    table.draw(buffer, terms.len(), None, |at| {
        let ((term, distance), (_, weight)) = (terms[at], weights[at]);
        let style = if distance >= 0.0005 { PLAIN } else { FAINT };
        [
            Line::styled(label(term), style),
            Line::styled(words::known(describe(term, now)), style),
            Line::styled(words::known(describe(term, &case.situation)), style),
            bar(distance / longest, table.widths[BAR], ADVISED),
            Line::styled(format!("{distance:.3}"), style),
            Line::styled(format!("{weight:.2}"), FAINT),
        ]
    });
}

/// A term's name, short enough for a narrow window.
pub fn label(term: &str) -> String {
    term.replace("utilization", "use")
        .replace("sla", "SLA")
        .replace("characteristics", "service kinds")
        .replace('_', " ")
}

/// What a term looks at in `situation`.
fn describe(term: &str, situation: &Situation) -> Option<String> {
    let Situation { node, container, replicas, load, .. } = situation;
    match term {
        "node_type" => node.type_name.as_deref().map(safe).or(tree::size(node.resources)),
        "node_utilization" => tree::usage(node.utilization),
        "container_type" => container.type_name.as_deref().map(safe).or(tree::size(container.resources)),
        "container_utilization" => tree::container_use(situation),
        "characteristics" => {
            let counted = Characteristic::VARIANTS.iter().zip(situation.characteristic_counts());
            let present: Vec<_> = counted.filter(|(_, count)| *count > 0).map(|(kind, _)| kind.to_string()).collect();
            (!present.is_empty()).then(|| present.join(", "))
        }
        "sla_violations" => {
            let latency = situation.latency_sla().and_then(|sla| sla.value).map(|value| format!(" {value}"));
            situation.sla_state().map(|state| words::state(Some(state)).to_string() + &latency.unwrap_or_default())
        }
        "pending" => Some(situation.pending.len().to_string()),
        "load" => Some(format!(
            "{} req/s each",
            words::number(load.requests_per_second?.0 / f64::from(replicas.serving().max(1)))
        )),
        "replicas" => Some(replicas.current.to_string()),
        "time_of_day" => {
            let zone = situation.zone().unwrap_or(jiff::tz::TimeZone::UTC);
            Some(situation.time?.to_zoned_datetime(zone).strftime("%R %Z").to_string())
        }
        "workload" => Some(words::workload(situation)),
        _ => None,
    }
}
