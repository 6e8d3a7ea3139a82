//! Tells, without parsing, where a sample of one or more lines must end.

use super::is_json_space;

/// How far back to look for a line that opens an object, once another boundary is known.
const PREFERRED_REACH: usize = 1 << 16;

/// The start of the last line of `text` that no valid JSON value can run into. Bytes before
/// `searched` are known to hold none.
///
/// Inside a value, whitespace always follows one of `{[,:` or precedes one of `,:]}`, and a string
/// holds no line break. Lines that open an object are preferred, which keeps a sample with a
/// missing comma in one piece.
pub fn last_boundary(text: &[u8], searched: usize) -> Option<usize> {
    let last_mark_before = |end: usize| text[..end].iter().rposition(|byte| !is_json_space(*byte));
    let floor = last_mark_before(searched).unwrap_or(0);
    let mut fallback = None;
    let mut end = text.len();
    while let Some(newline) = memchr::memrchr(b'\n', &text[floor..end]).map(|at| floor + at) {
        let line = newline + 1;
        let Some(before) = last_mark_before(newline) else { return fallback.or(Some(line)) };
        let after = text[line..].iter().find(|byte| !is_json_space(**byte));
        if let Some(after) = after
            && !b"{[,:".contains(&text[before])
            && !b",:]}".contains(after)
        {
            if *after == b'{' {
                return Some(line);
            }
            if *fallback.get_or_insert(line) - line > PREFERRED_REACH {
                break;
            }
        }
        end = before;
    }
    fallback
}

/// Where the unreadable sample that starts at `start` ends: after its line and the following lines
/// that are indented below it or close it. `is_sample` keeps a good line from being swallowed.
pub fn end_of_broken(text: &str, start: usize, mut is_sample: impl FnMut(&str) -> bool) -> usize {
    let indent = |line: &str| line.len() - line.trim_start_matches([' ', '\t']).len();
    let mut lines = text[start..].split_inclusive('\n');
    let first = lines.next().unwrap_or_default();
    let mut end = start + first.len();
    if !first.trim_start_matches([' ', '\t', '\u{feff}']).starts_with(['{', '[']) {
        return end;
    }
    for line in lines {
        let content = line.trim();
        let closes = content.starts_with(['}', ']']);
        if content.is_empty() || !(closes || indent(line) > indent(first)) || is_sample(content) {
            break;
        }
        end += line.len();
        if closes && indent(line) <= indent(first) {
            break;
        }
    }
    end
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_boundary_never_lies_inside_a_value() {
        let text = b"{\"a\": 1}\n{\"b\": [\n{},\n{}\n]\n";
        assert_eq!(last_boundary(text, 0), Some(9));
        assert_eq!(last_boundary(&text[9..], 0), None);
    }

    #[test]
    fn a_line_end_at_the_edge_of_the_searched_part_is_found() {
        assert_eq!(last_boundary(b"{}\n{\"long", 3), Some(3));
    }

    #[test]
    fn a_broken_sample_takes_its_indented_lines_only() {
        let text = "{\n  \"a\" 1\n}\n{}\n";
        assert_eq!(end_of_broken(text, 0, |_| false), 12);
        assert_eq!(end_of_broken("{\"a\": \nnot json\n", 0, |_| false), 7);
    }
}
