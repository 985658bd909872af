//! Which services to read, by their stack and their labels.

use std::collections::HashMap;

/// The label that `docker stack deploy` puts on its services.
const STACK_LABEL: &str = "com.docker.stack.namespace";

/// The engine's own filter knows no negation, and would match nothing where one is asked for.
#[derive(Debug, Clone, Default)]
pub struct Selector(Vec<Term>);

#[derive(Debug, Clone)]
struct Term {
    key: String,
    value: Option<String>,
    wanted: bool,
}

impl Selector {
    /// Fails with the term that cannot be read.
    pub fn new(stack: Option<&str>, text: Option<&str>) -> Result<Self, String> {
        let stack = stack.map(|name| Term { key: STACK_LABEL.to_owned(), value: Some(name.to_owned()), wanted: true });
        let terms = text.filter(|text| !text.trim().is_empty()).into_iter().flat_map(|text| text.split(','));
        terms.map(Term::read).chain(stack.map(Ok)).collect::<Result<_, _>>().map(Self)
    }

    pub fn matches(&self, labels: &HashMap<String, String>) -> bool {
        self.0.iter().all(|Term { key, value, wanted }| {
            *wanted == labels.get(key).is_some_and(|found| value.as_ref().is_none_or(|value| value == found))
        })
    }
}

impl Term {
    fn read(text: &str) -> Result<Self, String> {
        let text = text.trim();
        let compared = [("!=", false), ("==", true), ("=", true)]
            .into_iter()
            .find_map(|(sign, wanted)| text.split_once(sign).map(|(key, value)| (key, Some(value), wanted)));
        let (key, value, wanted) =
            compared.unwrap_or_else(|| text.strip_prefix('!').map_or((text, None, true), |key| (key, None, false)));
        let key = key.trim();
        if key.is_empty() || key.contains([' ', '(', ')', '!']) {
            return Err(text.to_owned());
        }
        Ok(Self { key: key.to_owned(), value: value.map(|value| value.trim().to_owned()), wanted })
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn every_term_must_hold_and_sets_are_refused() {
        let labels = [("team", "shop"), (STACK_LABEL, "prod")].map(|(k, v)| (k.to_owned(), v.to_owned())).into();
        let matches = |stack, text| Selector::new(stack, Some(text)).unwrap().matches(&labels);
        assert!(matches(Some("prod"), "team=shop, tier!=batch, team, !tier, team==shop") && matches(None, ""));
        for miss in ["team=pay", "team!=shop", "tier", "!team", "team=shop,tier=web"] {
            assert!(!matches(None, miss), "{miss}");
        }
        assert!(!matches(Some("staging"), "team=shop"));
        assert_eq!(Selector::new(None, Some("tier in (a,b)")).unwrap_err(), "tier in (a");
    }
}
