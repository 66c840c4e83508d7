//! The top-level help, with the commands grouped by job. clap can only list them all under one heading.

use clap::Command;

const GROUPS: [(&str, &[&str]); 5] = [
    (
        "Record and follow a run",
        &["checkpoint", "status", "watch", "run"],
    ),
    (
        "Look back, and go on after a run",
        &["list", "show", "diff", "report", "plan", "prune"],
    ),
    (
        "Work on a task",
        &[
            "resume", "inbox", "accept", "note", "task", "takeover", "audit",
        ],
    ),
    ("Get files back", &["work", "undo", "redo"]),
    ("Set up and share", &["setup", "sync", "mcp", "completions"]),
];

pub fn grouped(command: Command) -> Command {
    let styles = command.get_styles();
    let heading = styles.get_header();
    let literal = styles.get_literal();
    let mut template = "{about-with-newline}\n{usage-heading} {usage}\n".to_owned();
    for (job, names) in GROUPS {
        template += &format!("\n{heading}{job}:{heading:#}\n");
        for name in names {
            let about = command.find_subcommand(name).and_then(Command::get_about);
            let about = about.map(ToString::to_string).unwrap_or_default();
            template += &format!("  {literal}{name:11}{literal:#}  {about}\n");
        }
    }
    template += &format!("\n{heading}Options:{heading:#}\n{{options}}{{after-help}}");
    command.help_template(template)
}

#[cfg(test)]
mod tests {
    use clap::CommandFactory;

    use super::*;

    #[test]
    fn every_command_that_is_not_hidden_is_in_one_group() {
        let command = crate::cli::Cli::command();
        let mut shown: Vec<&str> = command
            .get_subcommands()
            .filter(|one| !one.is_hide_set())
            .map(Command::get_name)
            .collect();
        let mut grouped = GROUPS.map(|(_, names)| names).concat();
        shown.sort_unstable();
        grouped.sort_unstable();
        assert_eq!(shown, grouped);
    }
}
