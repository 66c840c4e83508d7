//! Adds the table of our MCP server to a TOML file, and takes it out again.

use anyhow::{Context, anyhow};
use toml::{Table, Value};

use super::text;

pub fn add(original: Option<&str>, table: &str) -> anyhow::Result<String> {
    if let Some(text) = original
        && server_in(text)?.is_some()
    {
        return Ok(text.to_owned());
    }
    let added = text::append(original, table);
    server_in(&added).ok().flatten().context(
        "its `mcp_servers` is an inline table; \
         write each server as a table of its own, such as `[mcp_servers.NAME]`, and try again",
    )?;
    Ok(added)
}

pub fn remove(text: &str, table: &str) -> anyhow::Result<Option<String>> {
    // Keys that the user has put under our table would otherwise move into the one above.
    Ok(if was_changed_in(text, table)? {
        Some(text.to_owned())
    } else {
        text::remove(text, table)
    })
}

pub fn was_changed_in(text: &str, table: &str) -> anyhow::Result<bool> {
    Ok(server_in(text)?.is_some_and(|found| Some(found) != server_in(table).ok().flatten()))
}

pub fn server_in(text: &str) -> anyhow::Result<Option<Value>> {
    // The error's own display quotes the line, which may hold a token.
    let file: Table = text.parse().map_err(|error: toml::de::Error| {
        let before = error.span().and_then(|span| text.get(..span.start));
        let line = before.unwrap_or_default().matches('\n').count() + 1;
        anyhow!("it is not valid TOML on line {line}: {}", error.message())
    })?;
    let servers = file.get("mcp_servers");
    Ok(servers.and_then(|it| it.get("sdd")).cloned())
}
