//! JSON and YAML documents, parsed with errors that name the field and suggest a spelling.

use serde::de::DeserializeOwned;

use super::InputError;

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

/// Parses and validates `text`: JSON if it starts with a brace and a quote, else YAML.
pub fn parse_document<T: DeserializeOwned + Validate>(file: &str, text: &str) -> Result<T, InputError> {
    if text.trim().is_empty() {
        return Err(InputError::new(file, "it is empty"));
    }
    let is_json = text.trim_start().strip_prefix('{').is_some_and(|rest| rest.trim_start().starts_with('"'));
    let document: T = if is_json { parse_json(file, text.as_bytes()) } else { parse_yaml(file, text) }?;
    document.validate().map_err(|invalid| invalid.in_file(file))?;
    Ok(document)
}

/// Parses and validates line number `line` of a JSON Lines file.
pub fn parse_json_line<T: DeserializeOwned + Validate>(file: &str, line: usize, text: &[u8]) -> Result<T, InputError> {
    let document: T = parse_json(file, text.trim_ascii_end()).map_err(|error| error.at_line(line))?;
    document.validate().map_err(|invalid| invalid.in_file(file).at_line(line))?;
    Ok(document)
}

fn parse_json<T: DeserializeOwned>(file: &str, text: &[u8]) -> Result<T, InputError> {
    serde_json::from_slice(text).map_err(|error| {
        // Tracking the path is slow, so only a document that failed pays for it.
        let tracked = serde_path_to_error::deserialize::<_, T>(&mut serde_json::Deserializer::from_slice(text));
        let message = error.to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        let cause = if error.is_eof() {
            format!("the JSON is cut short ({message})")
        } else if let Some(word) = foreign_word(text, &error) {
            format!("{word} is not a JSON value; leave an unknown value out")
        } else {
            explain(message)
        };
        InputError {
            line: Some(error.line()),
            column: Some(error.column()),
            field: tracked.err().and_then(|tracked| field_name(tracked.path())),
            ..InputError::new(file, cause)
        }
    })
}

/// What Python and JavaScript print for a missing number, if that is where the syntax broke.
fn foreign_word(text: &[u8], error: &serde_json::Error) -> Option<&'static str> {
    let line = text.split(|byte| *byte == b'\n').nth(error.line().checked_sub(1)?)?;
    let rest = line.get(error.column().checked_sub(1)?..).filter(|_| error.is_syntax())?;
    ["NaN", "Infinity", "None", "undefined"].into_iter().find(|word| rest.starts_with(word.as_bytes()))
}

fn parse_yaml<T: DeserializeOwned>(file: &str, text: &str) -> Result<T, InputError> {
    let mut field = None;
    let parsed = serde_saphyr::with_deserializer_from_str(text, |yaml| {
        serde_path_to_error::deserialize(yaml).map_err(|error| {
            field = field_name(error.path());
            error.into_inner()
        })
    });
    parsed.map_err(|error| {
        let message = error.without_snippet().to_string();
        let message = message.rsplit_once(" at line ").map_or(&*message, |(cause, _)| cause);
        InputError {
            line: error.location().map(|place| place.line() as usize),
            column: error.location().map(|place| place.column() as usize),
            field,
            ..InputError::new(file, explain(message))
        }
    })
}

fn field_name(path: &serde_path_to_error::Path) -> Option<String> {
    let name = path.to_string();
    Some(name.trim_end_matches(['.', '?']).to_owned()).filter(|name| !name.is_empty())
}

/// Rewrites serde's words for types, and adds the nearest known spelling to an unknown name.
fn explain(message: &str) -> String {
    let Some((complaint, known)) = message.split_once(", expected ").filter(|_| message.starts_with("unknown ")) else {
        return message.replace("expected u32", "expected a whole number that is not negative");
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
        _ => message.to_owned(),
    }
}
