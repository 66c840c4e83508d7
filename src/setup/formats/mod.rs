//! What we put into a configuration file, and how it is put in and taken out with the rest left as it is.

pub mod json;
mod text;
mod toml;
mod yaml;

use anyhow::Context;

const OUR_PROGRAMS: [&str; 3] = ["sdd", "sdd.exe", "sdd-checkpoint"];

pub enum Content {
    Json(Vec<json::JsonEntry>),
    /// The table of our MCP server.
    Toml(&'static str),
    /// Our entry of `mcp_servers`, on one line.
    Yaml(&'static str),
    /// Lines of plain text, which are known by the first of them.
    Section(&'static str),
}

impl Content {
    /// `None` is a file that is not there.
    pub fn add(&self, original: Option<&str>) -> anyhow::Result<String> {
        match self {
            Self::Json(entries) => {
                let text = original.unwrap_or_default().to_owned();
                entries.iter().try_fold(text, |text, entry| entry.add(&text))
            }
            Self::Toml(table) => toml::add(original, table),
            Self::Yaml(server) => yaml::add(original.context("it is not there, and Bernstein takes none without your goal; write it first, as with `bernstein init`")?, server),
            Self::Section(section) => Ok(match original.filter(|text| has_heading_of(text, section)) {
                Some(text) => text.to_owned(),
                None => text::append(original, section),
            }),
        }
    }

    /// `None` if the file was ours alone.
    pub fn remove(&self, text: &str) -> anyhow::Result<Option<String>> {
        match self {
            Self::Json(entries) => entries
                .iter()
                .rev()
                .try_fold(Some(text.to_owned()), |text, entry| {
                    text.map_or(Ok(None), |text| entry.remove(&text))
                }),
            Self::Toml(table) => toml::remove(text, table),
            Self::Yaml(server) => yaml::remove(text, server).map(Some),
            Self::Section(section) => Ok(text::remove(text, section)),
        }
    }

    /// Other programs are called sdd too, and their tools must not be allowed in the place of ours.
    pub fn has_anothers_server(&self, text: &str) -> anyhow::Result<bool> {
        let mut servers = Vec::new();
        match self {
            Self::Json(entries) => {
                for entry in entries {
                    servers.extend(entry.server_in(text)?);
                }
            }
            Self::Toml(_) => servers.extend(toml::server_in(text)?.map(|it| format!("{it:?}"))),
            Self::Yaml(_) => servers.extend(yaml::server_in(text)?.map(|it| format!("{it:?}"))),
            Self::Section(_) => {}
        }
        let is_ours = |server: &String| {
            let words: Vec<&str> = server.split(['"', ' ', '/', '\\']).collect();
            words.contains(&"mcp") && words.iter().any(|word| OUR_PROGRAMS.contains(word))
        };
        Ok(!servers.iter().all(is_ours))
    }

    /// Whether `text` has our block of lines in any layout. JSON needs no such look, since its layout does not matter.
    pub fn has_block_in(&self, text: &str) -> bool {
        !matches!(self, Self::Json(_)) && self.add(Some(text)).is_ok_and(|added| added == text)
    }

    /// Whether `text` has an entry of ours in a form of the user's own.
    pub fn was_changed_in(&self, text: &str) -> anyhow::Result<bool> {
        match self {
            Self::Json(entries) => entries
                .iter()
                .try_fold(false, |any, entry| Ok(any || entry.was_changed_in(text)?)),
            Self::Toml(table) => toml::was_changed_in(text, table),
            Self::Yaml(server) => yaml::was_changed_in(text, server),
            Self::Section(section) => {
                Ok(has_heading_of(text, section) && !text.replace('\r', "").contains(section))
            }
        }
    }
}

pub fn has_heading_of(text: &str, section: &str) -> bool {
    text.lines()
        .any(|line| Some(line) == section.lines().next())
}

fn line_ending(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}
