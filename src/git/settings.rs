//! Reads git's settings.

use std::collections::BTreeMap;

use super::Checkout;
use super::path::records;

/// These are as git uses them, after any `insteadOf`.
#[derive(Clone, Default)]
pub struct RemoteUrls {
    pub fetch: String,
    pub push: Vec<String>,
}

impl Checkout {
    /// The settings whose keys match the regular expression. Git gives the first and last part of a key in small letters.
    pub fn settings(&self, keys: &str) -> anyhow::Result<BTreeMap<String, String>> {
        let (_, listing) = self
            .git(&["config", "-z", "--get-regexp", keys])
            .finish(&[0, 1])?;
        let setting = |record| {
            let record = String::from_utf8_lossy(record);
            let (key, value) = record.split_once('\n').unwrap_or((&record, "true"));
            (key.to_owned(), value.to_owned())
        };
        Ok(records(&listing).map(setting).collect())
    }

    pub fn remotes(&self) -> anyhow::Result<BTreeMap<String, RemoteUrls>> {
        let mut remotes: BTreeMap<String, RemoteUrls> = BTreeMap::new();
        for line in self.git(&["remote", "--verbose"]).text()?.lines() {
            let (name, rest) = line.split_once('\t').unwrap_or((line, ""));
            let urls = remotes.entry(name.to_owned()).or_default();
            if let Some(url) = rest.strip_suffix(" (push)") {
                urls.push.push(url.to_owned());
            } else if let Some((url, _filter)) = rest.rsplit_once(" (fetch)") {
                urls.fetch = url.to_owned();
            }
        }
        Ok(remotes)
    }
}
