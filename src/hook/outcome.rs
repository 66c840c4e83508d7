//! Reads from the input of the hook after a shell command how that command has ended.

use std::sync::LazyLock;

use regex::bytes::Regex;
use serde_json::Value;

use crate::session::CommandOutcome;

/// Only the end of an output says how it went.
const LINES_LOOKED_AT: usize = 5;

/// Gives `None` where the input does not tell.
pub fn read(input: &Value) -> Option<CommandOutcome<'_>> {
    let response = &input["tool_response"];
    let certain = |failure| {
        Some(CommandOutcome {
            failure,
            is_certain: true,
        })
    };
    // Claude Code has a hook of its own for a failure.
    if let Some(error) = input["error"].as_str() {
        return certain(Some(error)).filter(|_| input["is_interrupt"] != true);
    }
    if response["stdout"].is_string() {
        let has_ended = response["interrupted"] != true && response["backgroundTaskId"].is_null();
        return certain(None).filter(|_| has_ended);
    }
    // Gemini CLI names an exit code only if it is not 0.
    if let Some(text) = response["llmContent"].as_str() {
        let (text, _) = text.rsplit_once("\nProcess Group PGID: ")?;
        let (_, text) = text.split_once("Output: ")?;
        let last_line = text.lines().last().unwrap_or_default();
        let has_failed = last_line.starts_with("Exit Code: ") || last_line.starts_with("Signal: ");
        return certain(has_failed.then_some(text));
    }
    // Codex gives the output and no exit code.
    let output = response.as_str()?;
    Some(CommandOutcome {
        failure: looks_like_a_failure(output).then_some(output),
        is_certain: false,
    })
}

fn looks_like_a_failure(output: &str) -> bool {
    const WORDS: &str = r"(?i-u)\b(0|no|without) \w+|\w+[=:] ?0\b|(\b(fail(s|ed|ures?)?|errors?|fatal|panicked|not found)(:| |,|!|\.?$)|\wError:)";
    static PATTERN: LazyLock<Option<Regex>> = LazyLock::new(|| Regex::new(WORDS).ok());
    let mut last = output.trim_end().lines().rev().take(LINES_LOOKED_AT);
    last.any(|line| {
        let mut found = PATTERN
            .iter()
            .flat_map(|it| it.captures_iter(line.as_bytes()));
        found.any(|words| words.get(2).is_some())
    })
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_count_of_none_and_the_name_of_a_file_are_no_failure() {
        for (output, expected) in [
            ("=== 1 failed, 3 passed in 0.1s ===", true),
            ("FAIL", true),
            ("error: could not compile `shop`", true),
            ("KeyError: 'total'", true),
            ("bash: pytest: command not found", true),
            ("test result: ok. 3 passed; 0 failed", false),
            ("Tests run: 3, Failures: 0, Errors: 0", false),
            ("src/error.rs\nsrc/errors/mod.rs", false),
            ("", false),
        ] {
            assert_eq!(looks_like_a_failure(output), expected, "{output}");
        }
    }
}
