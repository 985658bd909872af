//! One line of what `cbr doctor` says.

use serde::Serialize;

/// How one check turned out.
#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, strum::Display)]
#[serde(rename_all = "kebab-case")]
#[strum(serialize_all = "kebab-case")]
pub enum Status {
    /// It is there.
    Found,
    /// It is absent, and advice works without it.
    Missing,
    /// It is absent, and there is no advice without it.
    Failed,
}

/// One check with its result.
#[derive(Debug, Clone, PartialEq, Eq, Serialize)]
pub struct Finding {
    /// What was checked.
    pub subject: String,
    /// How it turned out.
    pub status: Status,
    /// What was seen.
    pub detail: String,
    /// The query that was tried.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub query: Option<String>,
    /// How to mend it.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub fix: Option<String>,
}

impl Finding {
    /// A finding without a query or a fix.
    pub fn new(subject: impl Into<String>, status: Status, detail: impl Into<String>) -> Self {
        Self { subject: subject.into(), status, detail: detail.into(), query: None, fix: None }
    }

    /// Adds the query that was tried.
    pub fn tried(self, query: impl std::fmt::Display) -> Self {
        Self { query: Some(query.to_string()), ..self }
    }

    /// Adds the fix, unless nothing is wrong.
    pub fn mended_by(self, fix: impl Into<String>) -> Self {
        Self { fix: (self.status != Status::Found).then(|| fix.into()), ..self }
    }
}
