//! Adds our MCP server to the `mcp_servers` of a YAML file, and takes it out again.
//!
//! The text is edited in each way that may fit, and the first result that reads as it should is taken.

use anyhow::{Context, anyhow, bail};
use yaml_rust2::yaml::Hash;
use yaml_rust2::{Yaml, YamlLoader};

use super::{line_ending, text};

const KEY: &str = "mcp_servers";
/// This form of our entry fits any layout, also that of a file which is written as JSON.
const AS_JSON: &str = r#""sdd": {"command": "sdd", "args": ["mcp"]}"#;
const INDENTATIONS: [usize; 6] = [2, 4, 3, 1, 6, 8];

/// `server` is our entry, on one line.
pub fn add(original: &str, server: &str) -> anyhow::Result<String> {
    if server_in(original)?.is_some() {
        return Ok(original.to_owned());
    }
    let (_, rest) = split(original)?;
    // A key of our own would hide the servers that are merged in.
    if key_line(original).is_none() && merged_servers(&rest.1).is_some() {
        bail!("its `{KEY}` comes through `<<`; add this line to those servers by hand:\n{server}");
    }
    let eol = line_ending(original);
    let mut candidates = Vec::new();
    match key_line(original) {
        None => candidates.push(text::append(Some(original), &block(server))),
        Some((start, line)) => {
            let end = start + line.len();
            let insert =
                |at: usize, words: String| format!("{}{words}{}", &original[..at], &original[at..]);
            candidates.extend(
                INDENTATIONS
                    .map(|spaces| insert(end, format!("{eol}{}{server}", " ".repeat(spaces)))),
            );
            candidates.extend(
                line.find('{')
                    .map(|brace| insert(start + brace + 1, format!("{server}, "))),
            );
        }
    }
    let is_right = |text: &String| {
        split(text).is_ok_and(|(ours, others)| ours == entry(server) && others == rest)
    };
    let added = candidates.into_iter().find(is_right);
    added.with_context(|| {
        format!("its layout takes no further server; add this to its `{KEY}` by hand:\n{AS_JSON}")
    })
}

/// The server that is called sdd, whether the file has it itself or merges it in.
pub fn server_in(text: &str) -> anyhow::Result<Option<Yaml>> {
    let (own, (_, other_keys)) = split(text)?;
    let merged = merged_servers(&other_keys).filter(|_| key_line(text).is_none());
    let merged = merged.map(|servers| servers["sdd"].clone());
    Ok(own.or(merged.filter(|server| !server.is_badvalue())))
}

/// The `mcp_servers` that a mapping gets through its merge key.
fn merged_servers(mapping: &Hash) -> Option<&Yaml> {
    let sources = match mapping.get(&Yaml::from_str("<<"))? {
        Yaml::Array(sources) => &sources[..],
        source => std::slice::from_ref(source),
    };
    let mut sources = sources.iter().filter_map(Yaml::as_hash);
    sources.find_map(|source| source.get(&Yaml::from_str(KEY)).or(merged_servers(source)))
}

pub fn remove(original: &str, server: &str) -> anyhow::Result<String> {
    let (_, rest) = split(original)?;
    let line = |spaces| format!("{}{}{server}", line_ending(original), " ".repeat(spaces));
    let parts = INDENTATIONS
        .map(line)
        .into_iter()
        .chain([format!("{server}, ")])
        .map(|part| original.replacen(&part, "", 1));
    let is_right =
        |text: &String| split(text).is_ok_and(|(ours, others)| ours.is_none() && others == rest);
    Ok(text::remove(original, &block(server))
        .into_iter()
        .chain(parts)
        .find(is_right)
        .unwrap_or(original.to_owned()))
}

pub fn was_changed_in(text: &str, server: &str) -> anyhow::Result<bool> {
    Ok(split(text)?
        .0
        .is_some_and(|found| Some(found) != entry(server)))
}

/// The comment tells a key that we made from one that was there and empty.
fn block(server: &str) -> String {
    format!("# Tools for every spawned agent.\n{KEY}:\n  {server}")
}

fn entry(server: &str) -> Option<Yaml> {
    split(&block(server)).ok()?.0
}

/// Where the line of the key starts, and that line.
fn key_line(text: &str) -> Option<(usize, &str)> {
    let start = text
        .match_indices(&format!("{KEY}:"))
        .map(|(at, _)| at)
        .find(|at| *at == 0 || text[..*at].ends_with('\n'))?;
    Some((start, text[start..].lines().next()?))
}

/// Our server, and all else: the other servers, and the other keys.
fn split(text: &str) -> anyhow::Result<(Option<Yaml>, (Hash, Hash))> {
    let documents = YamlLoader::load_from_str(text)
        .map_err(|error| anyhow!("it is not valid YAML: {error}"))?;
    let mut file = documents
        .into_iter()
        .next()
        .and_then(Yaml::into_hash)
        .context("it is not a YAML mapping")?;
    let mut servers = match file.remove(&Yaml::from_str(KEY)) {
        None | Some(Yaml::Null) => Hash::new(),
        Some(Yaml::Hash(servers)) => servers,
        Some(_) => bail!("its `{KEY}` is not a mapping"),
    };
    Ok((servers.remove(&Yaml::from_str("sdd")), (servers, file)))
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn any_layout_gets_the_server_and_gives_back_the_same_bytes() {
        let server = "sdd: {command: sdd, args: [mcp]}";
        for rest in [
            "",
            "text: |\n  mcp_servers:\n",
            "mcp_servers:\n",
            "\nmcp_servers:   # None yet\nlast: 1",
            "mcp_servers: {}\n",
            "mcp_servers: {other: {command: x}}\n",
            "mcp_servers:\n    # Theirs\n    other:\n        command: x\nlast: 1\n",
        ] {
            for original in [
                format!("goal: Ship\n{rest}"),
                format!("goal: Ship\n{rest}").replace('\n', "\r\n"),
            ] {
                let added = add(&original, server).unwrap();
                assert!(
                    split(&added).unwrap().0.is_some() && add(&added, server).unwrap() == added,
                    "{added}"
                );
                assert_eq!(remove(&added, server).unwrap(), original);
            }
        }
    }
}
