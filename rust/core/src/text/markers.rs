//! Writes markers round mentions.

use crate::Span;
use crate::settings::Markers;

/// The markers of `--markers tokens`: opening and closing, for the first and the second mention.
pub const MARKER_TOKENS: [&str; 4] = ["[E1]", "[/E1]", "[E2]", "[/E2]"];

#[derive(Clone, Copy)]
pub struct Marked<'a> {
    pub span: Span,
    /// 0 for `sub` or entity 1, 1 for `obj` or entity 2.
    pub role: usize,
    pub entity_type: Option<&'a str>,
}

/// Where a mention came to lie in the marked text.
#[derive(Clone, Copy, Default)]
pub struct Placed {
    /// With its markers.
    pub outer: Span,
    /// From the space after the opening marker to the mention's end.
    pub inner: Span,
}

/// Copies the part `within` of `text` to `out`, with markers round one or two mentions.
pub fn mark(text: &str, within: Span, mentions: &[Marked], style: Markers, out: &mut String) -> [Placed; 2] {
    // Sorted by place; closing before opening; the outer mention's marker on the outside.
    let mut events = [(0, false, 0i64, 0i8, 0); 4];
    for (index, Marked { span, role, .. }) in mentions.iter().enumerate() {
        events[2 * index] = (span.start, true, -i64::from(span.end), *role as i8, index);
        events[2 * index + 1] = (span.end, false, -i64::from(span.start), -(*role as i8), index);
    }
    let events = &mut events[..2 * mentions.len()];
    events.sort_unstable();

    out.clear();
    let mut placed = [Placed::default(); 2];
    let mut copied = within.start;
    let mut after_closer = false;
    let mut copy_up_to = |end: u32, after_closer: bool, out: &mut String| {
        let run = Span { start: std::mem::replace(&mut copied, end), end }.of(text);
        if after_closer && run.starts_with(|c: char| !c.is_whitespace()) {
            out.push(' ');
        }
        out.push_str(run);
    };
    for &(at, opens, _, _, index) in &*events {
        copy_up_to(at, after_closer, out);
        let place = &mut placed[index];
        if opens {
            if out.ends_with(|c: char| !c.is_whitespace()) {
                out.push(' ');
            }
            place.outer.start = out.len() as u32;
            write_opener(&mentions[index], style, out);
            place.inner.start = out.len() as u32;
            out.push(' ');
        } else {
            place.inner.end = out.len() as u32;
            out.push(' ');
            out.push_str(marker(mentions[index].role, style, true));
            place.outer.end = out.len() as u32;
        }
        after_closer = !opens;
    }
    copy_up_to(within.end, after_closer, out);
    placed
}

fn marker(role: usize, style: Markers, closes: bool) -> &'static str {
    match style {
        Markers::Tokens => MARKER_TOKENS[2 * role + usize::from(closes)],
        _ => ["@", "#"][role],
    }
}

fn write_opener(mention: &Marked, style: Markers, out: &mut String) {
    out.push_str(marker(mention.role, style, false));
    let Some(entity_type) = mention.entity_type.filter(|_| style == Markers::Typed) else { return };
    let lower_case = entity_type.to_lowercase().replace('_', " ");
    let name = match lower_case.trim() {
        "" => return,
        "per" => "person",
        "org" => "organization",
        "loc" => "location",
        "misc" => "miscellaneous",
        other => other,
    };
    let fence = ["*", "^"][mention.role];
    for word in [fence].into_iter().chain(name.split_whitespace()).chain([fence]) {
        out.push(' ');
        out.push_str(word);
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    fn marked(text: &str, sub: (usize, usize), obj: (usize, usize)) -> String {
        let mention = |(start, end), role| Marked { span: Span::new(start, end), role, entity_type: None };
        let mut out = String::new();
        mark(
            text,
            Span::new(0, text.len()),
            &[mention(sub, 0), mention(obj, 1)],
            Markers::Punctuation,
            &mut out,
        );
        out
    }

    #[test]
    fn markers_never_touch_other_text() {
        assert_eq!(marked("(Acme's Ada)", (1, 5), (8, 11)), "( @ Acme @ 's # Ada # )");
        assert_eq!(marked("東京大学", (0, 6), (6, 12)), "@ 東京 @ # 大学 #");
    }

    #[test]
    fn the_outer_mention_keeps_the_outside() {
        assert_eq!(marked("Acme Labs", (0, 4), (0, 9)), "# @ Acme @ Labs #");
        assert_eq!(marked("Acme Labs", (5, 9), (0, 9)), "# Acme @ Labs @ #");
        assert_eq!(marked("Acme", (0, 4), (0, 4)), "@ # Acme # @");
    }
}
