//! Advice as an operator reads it: what to do, why, and the precedents.

mod precedents;
mod present;

use std::io::{self, Write};

use anstyle::{AnsiColor, Style};
use unicode_width::UnicodeWidthStr;

use crate::advice::{Advice, Basis, Counts, Direction};
use crate::similarity::Weights;
use crate::situation::{Situation, SlaState, WorkloadId};
use crate::text::{counted, printable};
use crate::units::Percent;

const BOLD: Style = Style::new().bold();
const DIM: Style = Style::new().dimmed();
const INDENT: &str = "    ";

/// More would take longer to read than they are worth; JSON has them all.
const RULES_SHOWN: usize = 3;

/// What a page of advice needs beside the advice.
pub struct Page<'a> {
    /// What the advice is about.
    pub situation: &'a Situation,
    /// Those under which its precedents were found.
    pub weights: &'a Weights,
    /// List every precedent, however little it says.
    pub lists_all: bool,
    /// The columns of the terminal, if there is one.
    pub width: Option<usize>,
}

/// The whole page.
pub fn write(out: &mut impl Write, advice: &Advice, page: &Page) -> io::Result<()> {
    writeln!(out, "{}\n{}", headline(advice), standing(advice))?;
    let now = present::describe(page.situation);
    if !now.is_empty() {
        writeln!(out, "Now: {now}")?;
    }
    writeln!(out, "\n{BOLD}Why{BOLD:#}")?;
    for reason in &advice.reasons {
        let text = format!("{} {DIM}[{}]{DIM:#}", printable(&reason.message), reason.code);
        writeln!(out, "  - {}", page.wrapped(&text))?;
    }
    if let Some(inference) = &advice.fuzzy {
        writeln!(out, "\n{BOLD}Strongest fuzzy rules{BOLD:#}")?;
        for fired in inference.fired.iter().take(RULES_SHOWN) {
            writeln!(out, "  {:.2}  {fired} {DIM}[rule {}]{DIM:#}", fired.strength, fired.rule)?;
        }
    }
    precedents::write(out, advice, page)
}

impl Page<'_> {
    /// `text` broken between words to fit the terminal, with each line starting at [`INDENT`].
    fn wrapped(&self, text: &str) -> String {
        let Some(room) = self.width.map(|width| width.saturating_sub(INDENT.len())) else { return text.to_owned() };
        let mut lines: Vec<String> = Vec::new();
        for word in text.split(' ') {
            match lines.last_mut().filter(|line| width(line) + 1 + width(word) <= room) {
                Some(line) => line.extend([" ", word]),
                None => lines.push(word.to_owned()),
            }
        }
        lines.join(&format!("\n{INDENT}"))
    }
}

/// The columns that `text` takes, without its colour codes.
fn width(text: &str) -> usize {
    anstream::adapter::strip_str(text).map(UnicodeWidthStr::width).sum()
}

/// One line with the time, the advice and the reason that decided.
pub fn write_line(out: &mut impl Write, advice: &Advice) -> io::Result<()> {
    if let Some(time) = advice.time {
        write!(out, "{DIM}{time:.0}{DIM:#} ")?;
    }
    write!(out, "{} ({})", headline(advice), standing(advice))?;
    if let Some(reason) = advice.reasons.first() {
        write!(out, " {}", printable(&reason.message))?;
    }
    writeln!(out)
}

fn headline(advice: &Advice) -> String {
    let Counts { current, recommended, .. } = advice.replicas;
    let (colour, verb) = match advice.action {
        Direction::ScaleUp => (Some(AnsiColor::Magenta), format!("scale up from {current} to")),
        Direction::ScaleDown => (Some(AnsiColor::Cyan), format!("scale down from {current} to")),
        Direction::Hold => (None, "hold at".to_owned()),
    };
    let style = BOLD.fg_color(colour.map(Into::into));
    format!("{}: {style}{verb} {}{style:#}", name(&advice.workload_id()), counted(recommended, "replica"))
}

/// How the SLA stands, and what the advice rests on.
fn standing(advice: &Advice) -> String {
    let mut parts = vec![advice.sla.map_or("SLA not measured".to_owned(), |state| format!("SLA {}", coloured(state)))];
    let source = match advice.basis {
        Basis::Cases => Some("precedent"),
        Basis::Fuzzy => Some("the fuzzy rules"),
        Basis::None => None,
    };
    if let Some(source) = source {
        parts.push(format!("from {source}, confidence {:.2}", advice.confidence));
        if advice.replicas.unguarded != advice.replicas.recommended {
            parts.push(format!("{} before the guards", advice.replicas.unguarded));
        }
    }
    if let Some(owner) = &advice.autoscaler {
        let wish = owner.desired.map_or("owns the count".to_owned(), |desired| format!("wants {desired}"));
        parts.push(format!("{} {} {wish}", printable(&owner.kind), printable(&owner.name)));
    }
    parts.join("; ")
}

fn coloured(state: SlaState) -> String {
    let colour = match state {
        SlaState::Green => AnsiColor::Green,
        SlaState::Yellow => AnsiColor::Yellow,
        SlaState::Red => AnsiColor::Red,
    };
    let style = colour.on_default();
    format!("{style}{state}{style:#}")
}

fn cpu_text(cpu: Percent) -> String {
    format!("{:.0}% CPU", cpu.0)
}

fn name(workload: &WorkloadId) -> String {
    printable(&workload.to_string()).into_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn text_is_wrapped_by_its_visible_width() {
        let (situation, weights) = (&Situation::default(), &Weights::default());
        let page = Page { situation, weights, lists_all: false, width: Some(15) };
        let red = coloured(SlaState::Red);
        assert_eq!(
            page.wrapped(&format!("it is {red} in 店店店店 now")),
            format!("it is {red}\n    in 店店店店\n    now")
        );
    }
}
