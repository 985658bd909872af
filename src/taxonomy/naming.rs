//! The patterns that read a size out of a type's name.
//!
//! In a name pattern `*` is the shortest text that lets the rest match, `#` is a digit and `{size}`
//! is one of the taxonomy's size words. In a size word `{n}` is a number, which multiplies the size.

use std::collections::BTreeMap;
use std::ops::Range;

use schemars::JsonSchema;
use serde::Deserialize;

use crate::input::field;
use crate::situation::Resources;
use crate::units::{Bytes, Millicores};

/// Longer names match no pattern. With [`MAX_STARS`], this bounds the backtracking.
pub const MAX_NAME_BYTES: usize = 64;
const MAX_STARS: usize = 3;

/// Every word is tried wherever a size may start.
const MAX_SIZE_WORDS: usize = 2000;

/// The words for sizes, and the resources that each stands for.
#[derive(Debug, Default, Deserialize, JsonSchema)]
#[serde(try_from = "SizeTable")]
#[schemars(with = "SizeTable")]
pub struct Sizes(Vec<SizeWord>);

/// Resources by size word. `{n}` in a word is a number that multiplies them.
#[derive(Deserialize, JsonSchema)]
struct SizeTable(#[serde(deserialize_with = "field::named")] BTreeMap<String, Resources>);

#[derive(Debug)]
struct SizeWord {
    start: String,
    /// What follows the number, in a word that has one.
    after_number: Option<String>,
    resources: Resources,
}

impl TryFrom<SizeTable> for Sizes {
    type Error = String;

    fn try_from(SizeTable(words): SizeTable) -> Result<Self, String> {
        if words.len() > MAX_SIZE_WORDS {
            return Err(format!("more than the limit of {MAX_SIZE_WORDS} sizes"));
        }
        let read = |(word, resources): (String, Resources)| {
            if super::place::known(resources) == (None, None) {
                return Err(format!("the size `{word}` needs a `cpu` or a `memory` above zero"));
            }
            let word = word.to_ascii_lowercase();
            let (start, rest) = word.split_once("{n}").map_or((&*word, None), |(start, rest)| (start, Some(rest)));
            Ok(SizeWord { start: start.to_owned(), after_number: rest.map(str::to_owned), resources })
        };
        words.into_iter().map(read).collect::<Result<_, _>>().map(Self)
    }
}

impl Sizes {
    /// The length and the resources of the longest size word that `text` starts with.
    fn read(&self, text: &[u8]) -> Option<(usize, Resources)> {
        self.0.iter().filter_map(|word| word.read(text)).max_by_key(|(length, _)| *length)
    }

    /// The resources of `word`, if it is a size.
    pub fn of(&self, word: &str) -> Option<Resources> {
        let (length, resources) = self.read(word.to_ascii_lowercase().as_bytes())?;
        (length == word.len()).then_some(resources)
    }
}

impl SizeWord {
    fn read(&self, text: &[u8]) -> Option<(usize, Resources)> {
        let rest = text.strip_prefix(self.start.as_bytes())?;
        let Some(after_number) = &self.after_number else { return Some((self.start.len(), self.resources)) };
        let (digits, rest) = rest.split_at(rest.iter().take_while(|byte| byte.is_ascii_digit()).count());
        let times = digits.iter().fold(0.0, |number, digit| 10.0 * number + f64::from(digit - b'0'));
        let resources = Resources {
            cpu: self.resources.cpu.map(|cpu| Millicores(cpu.0 * times)),
            memory: self.resources.memory.map(|memory| Bytes(memory.0 * times)),
            storage: None,
        };
        (times > 0.0 && rest.starts_with(after_number.as_bytes()))
            .then_some((self.start.len() + digits.len() + after_number.len(), resources))
    }
}

/// A pattern for names: `*` is any text, `#` a digit and `{size}` a size word.
#[derive(Debug, Deserialize, JsonSchema)]
#[serde(try_from = "String")]
#[schemars(with = "String")]
pub struct Pattern(Vec<Token>);

#[derive(Debug, Clone, Copy, PartialEq)]
enum Token {
    Byte(u8),
    Digit,
    Anything,
    Size,
}

/// What a name says of its size, and where it says so.
#[derive(Debug, Clone, Default)]
pub struct NamedSize {
    pub span: Range<usize>,
    pub resources: Resources,
}

impl TryFrom<String> for Pattern {
    type Error = String;

    fn try_from(text: String) -> Result<Self, String> {
        let lower = text.to_ascii_lowercase();
        let parts: Vec<_> = lower.split("{size}").collect();
        if parts.len() > 2 || parts.iter().any(|part| part.contains(['{', '}'])) {
            return Err(format!("the only braces in `{text}` may be one {{size}}"));
        }
        if text.matches('*').count() > MAX_STARS || text.len() > MAX_NAME_BYTES {
            return Err(format!("`{text}` is past the limit of {MAX_STARS} stars or {MAX_NAME_BYTES} bytes"));
        }
        let token = |byte| match byte {
            b'*' => Token::Anything,
            b'#' => Token::Digit,
            _ => Token::Byte(byte),
        };
        let parts: Vec<Vec<_>> = parts.iter().map(|part| part.bytes().map(token).collect()).collect();
        Ok(Self(parts.join(&Token::Size)))
    }
}

impl Pattern {
    /// Matches all of a lower-case name. Without `{size}` in the pattern, the size is empty.
    pub fn read(&self, name: &str, sizes: &Sizes) -> Option<NamedSize> {
        if name.len() > MAX_NAME_BYTES {
            return None;
        }
        match_from(&self.0, name.as_bytes(), 0, sizes)
    }
}

fn match_from(tokens: &[Token], name: &[u8], start: usize, sizes: &Sizes) -> Option<NamedSize> {
    for (index, token) in tokens.iter().enumerate() {
        let (at, rest) = (start + index, &tokens[index + 1..]);
        match *token {
            Token::Byte(byte) if name.get(at) == Some(&byte) => {}
            Token::Digit if name.get(at).is_some_and(u8::is_ascii_digit) => {}
            Token::Byte(_) | Token::Digit => return None,
            Token::Anything => return (at..=name.len()).find_map(|end| match_from(rest, name, end, sizes)),
            Token::Size => {
                let (length, resources) = sizes.read(&name[at..])?;
                return match_from(rest, name, at + length, sizes)
                    .and(Some(NamedSize { span: at..at + length, resources }));
            }
        }
    }
    (start + tokens.len() == name.len()).then(NamedSize::default)
}
