//! The `prometheus` section of the config file.

use std::collections::BTreeMap;
use std::fmt;
use std::path::PathBuf;

use serde::{Deserialize, Deserializer};

use super::Preset;
use crate::input::{Invalid, Validate};
use crate::units::Seconds;

/// Text that must not be shown. It has no `Display` and no `Serialize`, and its `Debug` hides it.
#[derive(Clone, PartialEq, Eq, schemars::JsonSchema)]
#[schemars(description = "Text that is never shown.")]
pub struct Secret(String);

impl Secret {
    /// The text itself.
    pub fn expose(&self) -> &str {
        &self.0
    }
}

impl From<&str> for Secret {
    fn from(text: &str) -> Self {
        Self(text.to_owned())
    }
}

impl fmt::Debug for Secret {
    fn fmt(&self, f: &mut fmt::Formatter) -> fmt::Result {
        f.write_str("<secret>")
    }
}

impl<'de> Deserialize<'de> for Secret {
    fn deserialize<D: Deserializer<'de>>(deserializer: D) -> Result<Self, D::Error> {
        // Serde's own message would quote the value.
        String::deserialize(deserializer).map(Self).map_err(|_| serde::de::Error::custom("expected text in quotes"))
    }
}

/// How to reach and query Prometheus. Every key is optional.
#[derive(Debug, Clone, Default, Deserialize, schemars::JsonSchema)]
#[serde(default, deny_unknown_fields)]
pub struct PrometheusSettings {
    /// The server's address with its path prefix. It may hold a user and a password.
    pub url: Option<Secret>,
    /// A bearer token.
    pub token: Option<Secret>,
    /// A file with a bearer token, read again for each request because such tokens rotate.
    pub token_file: Option<PathBuf>,
    /// The user for basic authentication.
    pub user: Option<String>,
    /// That user's password.
    pub password: Option<Secret>,
    /// A file with that user's password.
    pub password_file: Option<PathBuf>,
    /// Extra headers, such as `X-Scope-OrgID`.
    pub headers: BTreeMap<String, Secret>,
    /// PEM certificates to trust in place of the system's.
    pub ca: Option<PathBuf>,
    /// A PEM client certificate, which may include its key.
    pub cert: Option<PathBuf>,
    /// The PEM key of the client certificate.
    pub key: Option<PathBuf>,
    /// The value of the cluster label whose series are read.
    pub cluster: Option<String>,
    /// The label that tells clusters apart; `cluster` when absent.
    pub cluster_label: Option<String>,
    /// The only source of request metrics to use; detected when absent.
    pub preset: Option<Preset>,
    /// The range of each `rate`; three scrape intervals, and at least a minute, when absent.
    pub window: Option<Seconds>,
    /// How long one request may take; 10 s for live metrics and 2 minutes for history when absent.
    pub timeout: Option<Seconds>,
}

impl PrometheusSettings {
    /// A server at `url` that needs no credentials.
    pub fn at(url: &str) -> Self {
        Self { url: Some(url.into()), ..Self::default() }
    }

    /// Every path, so that the config file can make them relative to its folder.
    pub fn files_mut(&mut self) -> impl Iterator<Item = &mut PathBuf> {
        [&mut self.token_file, &mut self.password_file, &mut self.ca, &mut self.cert, &mut self.key]
            .into_iter()
            .flatten()
    }

    pub(super) fn cluster_label(&self) -> &str {
        self.cluster_label.as_deref().unwrap_or("cluster")
    }
}

impl Validate for PrometheusSettings {
    fn validate(&self) -> Result<(), Invalid> {
        let label = self.cluster_label();
        let is_label = label.starts_with(|c: char| !c.is_ascii_digit())
            && label.chars().all(|c| c.is_ascii_alphanumeric() || c == '_');
        let outside = |time: Option<Seconds>, least: f64| time.is_some_and(|time| !(least..=3600.0).contains(&time.0));
        let has_token = self.token.is_some() || self.token_file.is_some();
        let rules = [
            (!is_label, "cluster_label", "a label's name has letters, digits and underscores only"),
            (outside(self.window, 1.0), "window", "must be from 1s to 1h"),
            (outside(self.timeout, 0.001), "timeout", "must be from 1ms to 1h"),
            (self.token.is_some() && self.token_file.is_some(), "token", "give a token or a token file, not both"),
            (self.password.is_some() && self.password_file.is_some(), "password", "give it or its file, not both"),
            (has_token && self.user.is_some(), "user", "give a bearer token or a user, not both"),
        ];
        rules.into_iter().find(|rule| rule.0).map_or(Ok(()), |(_, field, cause)| Err(Invalid::new(field, cause)))
    }
}

#[cfg(test)]
mod tests {
    use super::*;
    use crate::input::parse_document;

    #[test]
    fn secrets_show_neither_in_debug_nor_in_a_parse_error() {
        let text = "{url: 'http://me:hunter2@127.0.0.1', token: hunter2, headers: {X-Key: hunter2}}";
        let settings: PrometheusSettings = parse_document("cbr.yaml", text).unwrap();
        assert_eq!(settings.token.as_ref().unwrap().expose(), "hunter2");
        assert!(!format!("{settings:?}").contains("hunter2"));
        let error = parse_document::<PrometheusSettings>("cbr.json", r#"{"password": 271828}"#).unwrap_err();
        assert!(error.to_string().contains("password") && !error.to_string().contains("271828"), "{error}");
    }

    #[test]
    fn a_cluster_label_cannot_carry_promql() {
        let error = parse_document::<PrometheusSettings>("cbr.yaml", "cluster_label: 'a=\"b\",c'").unwrap_err();
        assert_eq!(error.field.as_deref(), Some("cluster_label"));
    }
}
