//! Text may start with a hyphen, as a list item does. So clap cannot tell when the text was left out.

use std::ffi::OsString;

use clap::{ArgMatches, Command};

use crate::support::error::{Error, Result};

/// Refuses `--goal --json`. `--goal=--json` says plainly that the flag is meant as text.
pub fn check(root: &Command, matches: &ArgMatches, args: &[OsString]) -> Result<()> {
    let mut command = root;
    let mut matches = matches;
    while let Some((name, inner_matches)) = matches.subcommand()
        && let Some(inner) = command.find_subcommand(name)
    {
        command = inner;
        matches = inner_matches;
    }
    let option = |word: &str| {
        let long = word.strip_prefix("--")?;
        command
            .get_arguments()
            .chain(root.get_arguments())
            .find(|option| option.get_long() == Some(long))
    };
    let words: Vec<_> = args.iter().map(|arg| arg.to_string_lossy()).collect();
    for pair in words.windows(2) {
        let name = &*pair[0];
        let value = &*pair[1];
        let value_is_an_option =
            value == "--help" || option(value.split('=').next().unwrap_or_default()).is_some();
        if value_is_an_option && option(name).is_some_and(clap::Arg::is_allow_hyphen_values_set) {
            return Err(Error::invalid(format!(
                "{name} needs a text, and is followed by the option {value}"
            ))
            .hint(format!("if that is the text, write {name}={value}")));
        }
    }
    Ok(())
}
