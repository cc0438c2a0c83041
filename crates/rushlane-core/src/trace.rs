//! The `traceparent` of W3C Trace Context.

use std::sync::Arc;

/// The lengths of the version, the trace id, the parent id and the flags, in hexadecimal digits.
const FIELD_LENGTHS: [usize; 4] = [2, 32, 16, 2];

/// A valid [`traceparent`](https://www.w3.org/TR/trace-context/), which names the trace that a call is
/// part of.
#[derive(Clone, Debug, PartialEq, Eq)]
pub struct TraceParent(Arc<str>);

impl TraceParent {
    /// Returns `None` for an invalid value, which the standard says to ignore. A value of a later version
    /// is reduced to version 00.
    pub fn parse(text: &str) -> Option<Self> {
        let mut parts = text.trim_ascii().split('-');
        let [version, trace, parent, flags] = FIELD_LENGTHS.map(|length| {
            let is_digit = |byte| matches!(byte, b'0'..=b'9' | b'a'..=b'f');
            parts.next().filter(|part| part.len() == length && part.bytes().all(is_digit))
        });
        let (version, trace, parent, flags) = (version?, trace?, parent?, flags?);
        let is_zero = |id: &str| id.bytes().all(|byte| byte == b'0');
        let has_surplus = version == "00" && parts.next().is_some();
        (version != "ff" && !has_surplus && !is_zero(trace) && !is_zero(parent))
            .then(|| Self(["00", trace, parent, flags].join("-").into()))
    }

    /// The value for a `traceparent` header.
    pub fn as_str(&self) -> &str {
        &self.0
    }

    /// The trace's id, as 32 hexadecimal digits.
    pub fn trace_id(&self) -> &str {
        &self.0[3..35]
    }

    /// Whether the caller is recording this trace.
    pub fn is_sampled(&self) -> bool {
        self.0.ends_with(['1', '3', '5', '7', '9', 'b', 'd', 'f'])
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    const TRACE: &str = "5c0ffee15c0ffee15c0ffee15c0ffee1";

    #[test]
    fn only_valid_values_are_read() {
        let read = |text: &str| {
            let trace = TraceParent::parse(&text.replace('T', TRACE))?;
            assert_eq!(trace.trace_id(), TRACE);
            Some((trace.as_str().replace(TRACE, "T"), trace.is_sampled()))
        };
        for (text, expected, is_sampled) in [
            ("00-T-00000000000000a1-01", "00-T-00000000000000a1-01", true),
            (" 00-T-00000000000000a1-02 ", "00-T-00000000000000a1-02", false),
            ("7a-T-00000000000000a1-03-more", "00-T-00000000000000a1-03", true),
        ] {
            assert_eq!(read(text), Some((expected.to_owned(), is_sampled)));
        }
        for text in [
            "",
            "00-T-00000000000000a1",
            "00-T-00000000000000a1-01-more",
            "ff-T-00000000000000a1-01",
            "00-T-0000000000000000-01",
            "00-T-00000000000000A1-01",
            "00-T-000000000000é1a-01",
            "00-00000000000000000000000000000000-00000000000000a1-01",
        ] {
            assert_eq!(read(text), None, "{text}");
        }
    }
}
