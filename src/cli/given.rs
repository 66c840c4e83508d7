//! A command that we suggest must work when it is pasted, so it repeats the options that say where and as whom to act.

use clap::parser::ValueSource;
use clap::{ArgMatches, Command};

use crate::support::words::quoted;

const ALWAYS_REPEATED: [&str; 6] = [
    "agent",
    "server",
    "token_file",
    "ca_file",
    "local",
    "tenant",
];
/// Other commands may be suggested just because these sources cannot do what was asked.
const REPEATED_FOR_SAME_COMMAND: [&str; 2] = ["offline", "from"];

#[derive(Default)]
pub struct GivenOptions {
    root: Command,
    command: String,
    dir: Option<String>,
    /// Each has its id, and its value if it takes one.
    options: Vec<(&'static str, Option<String>)>,
}

impl GivenOptions {
    pub fn of(root: Command, matches: &ArgMatches) -> Self {
        let mut innermost = matches;
        while let Some((_, inner)) = innermost.subcommand() {
            innermost = inner;
        }
        let value = |id: &str| {
            let is_given = innermost.ids().any(|given| given == id)
                && innermost.value_source(id) == Some(ValueSource::CommandLine);
            let value = is_given.then(|| innermost.get_raw(id))??.next()?;
            Some(quoted(&value.to_string_lossy()))
        };
        let mut options = Vec::new();
        for id in ALWAYS_REPEATED.into_iter().chain(REPEATED_FOR_SAME_COMMAND) {
            match (id, value(id)) {
                (_, None) => {}
                // Such a URL may have a password in it.
                ("server", Some(url)) if url.contains(['@', '?', '#']) => {}
                ("local" | "offline", Some(_)) => options.push((id, None)),
                (_, value) => options.push((id, value)),
            }
        }
        Self {
            root,
            command: matches.subcommand_name().unwrap_or_default().to_owned(),
            dir: value("dir"),
            options,
        }
    }

    /// The command that was given, with its tasks read from the journal. There is none if it cannot take `--offline`.
    pub fn again_offline(&self) -> Option<String> {
        let words = std::env::args_os().skip(1);
        let mut words = Vec::from_iter(words.map(|word| word.to_string_lossy().into_owned()));
        if let Some(at) = words.iter().position(|word| word == "--server") {
            words.drain(at..words.len().min(at + 2));
        }
        words.retain(|word| !word.starts_with("--server=") && word != "--pull-notes");
        words.insert(0, "sdd".to_owned());
        let end = words.iter().position(|word| word == "--");
        words.insert(end.unwrap_or(words.len()), "--offline".to_owned());
        self.root.clone().try_get_matches_from(&words).ok()?;
        shlex::try_join(words.iter().map(String::as_str)).ok()
    }

    pub fn add_to(&self, line: &str) -> String {
        let dir = self.dir.as_ref().map(|dir| format!("-C {dir}"));
        match (line.split_once(' '), dir) {
            (Some(("git", _)), Some(dir)) => {
                let with_dir = format!("git {dir} ");
                let line = line.replacen("git ", &with_dir, 1);
                line.replace("&& git ", &format!("&& {with_dir}"))
            }
            (Some(("sdd", rest)), dir) => self.add_to_sdd(rest, dir),
            _ => line.to_owned(),
        }
    }

    fn add_to_sdd(&self, arguments: &str, dir: Option<String>) -> String {
        let names: Vec<&str> = arguments.split(' ').collect();
        let mut command = &self.root;
        for name in &names {
            match command.find_subcommand(name) {
                Some(inner) => command = inner,
                None => break,
            }
        }
        // Only a person answers a takeover request.
        let is_for_a_person =
            matches!(command.get_name(), "approve" | "deny") || names.contains(&"--take");
        let may_read_a_file = names[0] == self.command && !is_for_a_person;
        let mut added: Vec<String> = dir.into_iter().collect();
        for (id, value) in &self.options {
            let flag = format!("--{}", id.replace('_', "-"));
            let fits = command.get_arguments().any(|option| option.get_id() == id)
                && !names.contains(&&*flag)
                && !(is_for_a_person && *id == "agent")
                && (may_read_a_file || !REPEATED_FOR_SAME_COMMAND.contains(id));
            if fits {
                added.push(flag);
                added.extend(value.clone());
            }
        }
        let added: String = added.iter().map(|word| format!(" {word}")).collect();
        match arguments.split_once(" -- ") {
            Some((options, paths)) => format!("sdd {options}{added} -- {paths}"),
            None => format!("sdd {arguments}{added}"),
        }
    }
}
