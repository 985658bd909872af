//! JSON and YAML documents, parsed with errors that name the field and suggest a spelling.

use serde::de::DeserializeOwned;
use serde_saphyr::budget::BudgetBreach;
use serde_saphyr::{MessageFormatter, NonFiniteFloatPolicy, UserMessageFormatter};

use super::{InputError, NOT_UTF8};

/// The limits of one YAML document, with its aliases expanded. JSON has no aliases, and its types bound its depth.
const MAX_YAML_DEPTH: usize = 64;
const MAX_YAML_VALUES: usize = 250_000;

/// A message quotes the user's text, which may be megabytes long.
const MAX_MESSAGE_BYTES: usize = 400;

/// The parsers' words, and ours.
const PLAIN_WORDS: [(&str, &str); 10] = [
    ("cannot deserialize null into string; use Option<String>", "the value is missing"),
    ("expected u32", "expected a whole number that is not negative"),
    ("expected usize", "expected a whole number that is not negative"),
    ("invalid u64", "expected a whole number that is not negative, without quotes"),
    ("invalid u32", "expected a whole number that is not negative, without quotes"),
    ("expected struct ", "expected the keys of "),
    ("expected mapping start", "expected keys with values"),
    ("expected sequence start", "expected a list"),
    ("expected string scalar", "expected text"),
    ("trailing characters", "more follows the end of the document"),
];

/// A rule that spans several fields is broken.
#[derive(Debug, Clone, PartialEq, Eq)]
pub struct Invalid {
    /// The path to the field at fault.
    pub field: String,
    /// The rule that it breaks.
    pub cause: String,
}

impl Invalid {
    /// `field` breaks a rule.
    pub fn new(field: impl Into<String>, cause: impl Into<String>) -> Self {
        Self { field: field.into(), cause: cause.into() }
    }

    /// Places the field under `parent`.
    pub fn within(self, parent: impl std::fmt::Display) -> Self {
        Self { field: format!("{parent}.{}", self.field), ..self }
    }

    /// Places the fault in `file`.
    pub fn in_file(self, file: &str) -> InputError {
        InputError::new(file, self.cause).in_field(self.field)
    }
}

/// The rules of a document that its types cannot express.
pub trait Validate {
    /// Finds the first broken rule.
    fn validate(&self) -> Result<(), Invalid>;
}

/// Parses and validates `text`: JSON if it starts as JSON does, else YAML.
pub fn parse_document<T: DeserializeOwned + Validate>(file: &str, text: &str) -> Result<T, InputError> {
    if text.trim().is_empty() {
        return Err(InputError::new(file, "it is empty"));
    }
    if text.trim_start().starts_with("```") {
        return Err(InputError::new(file, "it starts with Markdown's ```; remove the lines around the document"));
    }
    let parsed = if is_meant_as_json(text) { parse_json(file, text) } else { parse_yaml(file, text) };
    let document: T = parsed.map_err(|error| with_lookalike(error, text))?;
    document.validate().map_err(|invalid| invalid.in_file(file))?;
    Ok(document)
}

/// Text pasted from a web page or a chat looks right, so a fault that the eye cannot see is named.
fn with_lookalike(error: InputError, text: &str) -> InputError {
    let line = error.line.and_then(|line| text.lines().nth(line.checked_sub(1)?)).unwrap_or_default();
    let lookalike = line.chars().find_map(|letter| match letter {
        '\u{a0}' | '\u{202f}' => Some("a no-break space"),
        '\u{200b}' | '\u{feff}' => Some("a zero-width space"),
        '\u{2018}' | '\u{2019}' | '\u{201c}' | '\u{201d}' => Some("a curly quote"),
        _ => None,
    });
    match lookalike {
        Some(name) => InputError { cause: format!("{} (the line has {name}; type it again)", error.cause), ..error },
        None => error,
    }
}

/// Parses and validates line number `line` of a JSON Lines file.
pub fn parse_json_line<T: DeserializeOwned + Validate>(file: &str, line: usize, text: &[u8]) -> Result<T, InputError> {
    let misshapen = || match text.trim_ascii() {
        inside if inside.contains(&b'\r') => Some("lines end with CR alone; save the file with LF or CRLF"),
        [b'{', _, ..] => None,
        _ => Some("expected JSON Lines, with one whole object on each line; `jq -c` turns other JSON into that"),
    };
    let document: T = str::from_utf8(text.trim_ascii_end())
        .map_err(|_| InputError::new(file, NOT_UTF8))
        .and_then(|text| parse_json(file, text))
        .map_err(|error| misshapen().map_or(error, |cause| InputError::new(file, cause)).at_line(line))?;
    document.validate().map_err(|invalid| invalid.in_file(file).at_line(line))?;
    Ok(document)
}

/// A brace alone may open YAML's flow style. YAML would take JavaScript's comments for keys.
fn is_meant_as_json(text: &str) -> bool {
    let text = text.trim_start();
    let inside = text.strip_prefix('{').map(str::trim_start);
    inside.is_some_and(|rest| rest.starts_with('"')) || is_comment(inside.unwrap_or(text).as_bytes())
}

fn is_comment(text: &[u8]) -> bool {
    text.starts_with(b"//") || text.starts_with(b"/*")
}

fn parse_json<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, InputError> {
    serde_json::from_str(text).map_err(|error| {
        // Tracking the path is slow, so only a document that failed pays for it.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_str(text));
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let cause = if error.is_eof() {
            format!("the JSON is cut short ({message})")
        } else {
            foreign_syntax(text.as_bytes(), &error).unwrap_or_else(|| explain(message))
        };
        InputError {
            line: Some(error.line()),
            column: Some(error.column()),
            field: tracked.err().and_then(|tracked| field_name(tracked.path())),
            ..InputError::new(file, cause)
        }
    })
}

/// Names what Python and JavaScript allow and JSON does not, if that is where the syntax broke.
fn foreign_syntax(text: &[u8], error: &serde_json::Error) -> Option<String> {
    let line = text.split(|byte| *byte == b'\n').nth(error.line().checked_sub(1)?)?;
    let rest = line.get(error.column().checked_sub(1)?..).filter(|_| error.is_syntax())?;
    if is_comment(rest) || rest.starts_with(b"#") {
        return Some("JSON has no comments; remove it, or write YAML".to_owned());
    }
    let word = ["NaN", "Infinity", "None", "undefined"].into_iter().find(|word| rest.starts_with(word.as_bytes()))?;
    Some(format!("{word} is not a JSON value; leave an unknown value out"))
}

fn parse_yaml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, InputError> {
    let mut field = None;
    let options = serde_saphyr::options! {
        budget: serde_saphyr::budget! {
            max_depth: MAX_YAML_DEPTH,
            max_nodes: MAX_YAML_VALUES,
            max_merge_keys: MAX_YAML_VALUES,
            max_total_scalar_bytes: 4 * super::MAX_DOCUMENT_BYTES,
            // Hundreds of workloads may well share one anchor's settings.
            enforce_alias_anchor_ratio: false,
        },
        // The units refuse these in words that say what to do.
        non_finite_float_policy: NonFiniteFloatPolicy::PassThrough,
        with_snippet: false,
    };
    let parsed = serde_saphyr::with_deserializer_from_str_with_options(text, options, |yaml| {
        serde_path_to_error::deserialize(yaml).map_err(|error| {
            field = field_name(error.path());
            error.into_inner()
        })
    });
    parsed.map_err(|error| InputError {
        line: error.location().map(|place| place.line() as usize),
        column: error.location().map(|place| place.column() as usize),
        field,
        ..InputError::new(file, yaml_cause(&error))
    })
}

fn yaml_cause(error: &serde_saphyr::Error) -> String {
    match error {
        serde_saphyr::Error::Budget { breach: BudgetBreach::Depth { .. }, .. } => {
            format!("nested deeper than the limit of {MAX_YAML_DEPTH} levels")
        }
        serde_saphyr::Error::Budget { breach: BudgetBreach::Nodes { .. }, .. } => {
            format!("more than the limit of {MAX_YAML_VALUES} keys and values, with aliases expanded")
        }
        _ => explain(&UserMessageFormatter.format_message(error)),
    }
}

fn field_name(path: &serde_path_to_error::Path) -> Option<String> {
    let name = path.to_string();
    Some(shortened(name.trim_end_matches(['.', '?']))).filter(|name| !name.is_empty())
}

/// Keeps both ends of a long text, since a message may end with its cause.
fn shortened(text: &str) -> String {
    if text.len() <= MAX_MESSAGE_BYTES {
        return text.to_owned();
    }
    let (head, tail) = (MAX_MESSAGE_BYTES / 4, text.len() - 3 * MAX_MESSAGE_BYTES / 4);
    format!("{}...{}", &text[..text.floor_char_boundary(head)], &text[text.ceil_char_boundary(tail)..])
}

/// Rewrites serde's words for types, and adds the nearest known spelling to an unknown name.
fn explain(message: &str) -> String {
    let message = &shortened(message)
        .replace("unknown variant `~`", "the value is missing")
        .replace("unknown variant", "unknown value");
    let Some((complaint, known)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) else {
        return PLAIN_WORDS.iter().fold(message.clone(), |message, (jargon, plain)| message.replace(jargon, plain));
    };
    let typed = complaint.split('`').nth(1).unwrap_or_default().to_lowercase();
    let nearest = known
        .trim_start_matches("one of ")
        .split(['`', ',', ' '])
        .filter(|name| !name.is_empty() && *name != "or")
        .map(|name| (ordered_float::OrderedFloat(strsim::jaro_winkler(&typed, name)), name))
        .max();
    match nearest {
        Some((likeness, name)) if likeness.0 > 0.8 => format!("{complaint}; did you mean `{name}`?"),
        _ => message.clone(),
    }
}
