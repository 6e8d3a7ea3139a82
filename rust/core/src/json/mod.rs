//! A strict pull reader for JSON (RFC 8259) that builds no tree.
//!
//! It exists because tag lists are most of a file. With [`Cursor::known_elements`], a sample is read
//! in about the time that jiter takes to skip it. `benches/stages.rs` compares.

mod cursor;
mod string;

pub use cursor::{Cursor, Kind};
pub use string::Stride;

use crate::problem::Code;

pub const MAX_DEPTH: u32 = 128;

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub struct Fault {
    /// The offset of the offending byte.
    pub at: usize,
    pub kind: FaultKind,
}

#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub enum FaultKind {
    ExpectedValue,
    ExpectedKey,
    ExpectedColon,
    ExpectedCommaOrEnd,
    BadNumber,
    BadEscape,
    LoneSurrogate,
    ControlInString,
    UnclosedString,
    TooDeep,
    TrailingText,
}

pub type Parsed<T> = Result<T, Fault>;

impl FaultKind {
    /// The code, cause and remedy, given the text from the offending byte on.
    pub(crate) fn describe(self, found: &str) -> (Code, &'static str, &'static str) {
        let starts = |options: &[&str]| options.iter().any(|option| found.starts_with(option));
        let habit = match () {
            _ if starts(&["'", "True", "False", "None"]) => {
                "this is Python's notation; write it with json.dumps"
            }
            _ if starts(&["NaN", "nan", "Infinity"]) => "JSON has no such number; write null",
            _ if starts(&["}", "]"]) => "remove the comma before it",
            _ if starts(&["“", "”"]) => "use straight double quotes",
            _ => "write one JSON object a line, with keys and strings in double quotes",
        };
        let (cause, remedy) = match self {
            Self::ExpectedValue => ("expected a JSON value", habit),
            Self::ExpectedKey => ("expected a key in double quotes", habit),
            Self::ExpectedColon => ("expected `:`", "put one between the key and its value"),
            Self::ExpectedCommaOrEnd => {
                ("expected `,` or a closing bracket", "add it, or write a quote inside a string as \\\"")
            }
            Self::BadNumber => ("malformed number", "write it as 12, -0.5 or 1e3"),
            Self::BadEscape => ("unknown escape", "write a backslash as \\\\"),
            Self::ControlInString => ("control character in a string", "write it as \\t, \\n or \\u00XX"),
            Self::UnclosedString => ("unclosed string", "end it with a double quote"),
            Self::TrailingText => {
                ("more text after the JSON value", "put one object on each line, and nothing else")
            }
            Self::LoneSurrogate => {
                return (
                    Code::InvalidEncoding,
                    "half of a surrogate pair",
                    "remove it or restore the other half",
                );
            }
            Self::TooDeep => return (Code::OverLimit, "nesting deeper than 128 levels", "flatten the value"),
        };
        (Code::InvalidJson, cause, remedy)
    }
}
