//! `cbr doctor`.

use std::io::{self, Write};
use std::process::ExitCode;

use anstyle::AnsiColor;

use super::Context;
use super::source::SourceArgs;
use crate::cluster::{Finding, Status};
use crate::text::printable;

#[derive(Debug, clap::Args)]
pub struct Args {
    #[command(flatten)]
    source: SourceArgs,
}

/// Fails if anything blocks advice.
pub fn run(context: &Context, args: &Args) -> anyhow::Result<ExitCode> {
    let findings = args.source.open(context)?.diagnose();
    context.print(&findings, |out, findings| findings.iter().try_for_each(|finding| write_finding(out, finding)))?;
    let failed = findings.iter().any(|finding| finding.status == Status::Failed);
    Ok(if failed { ExitCode::FAILURE } else { ExitCode::SUCCESS })
}

fn write_finding(out: &mut impl Write, Finding { subject, status, detail, query, fix }: &Finding) -> io::Result<()> {
    let colour = match status {
        Status::Found => AnsiColor::Green,
        Status::Missing => AnsiColor::Yellow,
        Status::Failed => AnsiColor::Red,
    };
    let style = colour.on_default();
    writeln!(out, "{style}{status:<8}{style:#} {}: {}", printable(subject), printable(detail))?;
    for (label, text) in [("tried", query), ("fix", fix)] {
        if let Some(text) = text {
            writeln!(out, "{:<8} {label}: {}", "", printable(text))?;
        }
    }
    Ok(())
}
