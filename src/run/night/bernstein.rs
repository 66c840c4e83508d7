//! Starts the `bernstein` on the PATH, and ends all that it has started.

use std::ffi::OsString;
use std::fs::{self, File};
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};
use std::time::{Duration, Instant};

use anyhow::Context;
use serde_json::{Map, Value};

use super::plan_file;
use crate::git::Checkout;
use crate::project::Project;
use crate::support::atomic;
use crate::support::error::{Error, Result, Warnings};
use crate::support::folder::remove_if_there;
use crate::support::input::{self, MIB};
use crate::support::process::Offspring;
use crate::support::words::{clip, without_colour};
use crate::tasks::tracker::bernstein::run::RunFiles;

/// An orchestrator that has ended its run gets this long to seal its records.
const SEALING: Duration = Duration::from_secs(3);
const MOST_LINES: usize = 8;

/// Dropping it stops the run.
pub struct Bernstein {
    command: Child,
    files: RunFiles,
    offspring: Offspring,
    /// The id of the run that was on record before.
    earlier_run: Option<String>,
    _direct_merges: Option<DirectMerges>,
    checkout: Option<PathBuf>,
    warnings: Warnings,
}

pub fn validate(project: &Project, plan: &Path) -> Result<()> {
    let mut command = command(project)?;
    let status = command.args(["plan", "validate"]).arg(plan).status();
    if status.map_err(cannot_run)?.success() {
        return Ok(());
    }
    let name = project.workspace.shorten(plan).display();
    let why = format!("Bernstein rejects {name}: {}", last_words(project)?);
    Err(Error::invalid(why))
}

impl Bernstein {
    pub fn start(project: &Project, plan: Option<&Path>, arguments: &[OsString]) -> Result<Self> {
        let files = RunFiles(project.workspace.sdd());
        let earlier_run = files.traces(&Warnings::default()).id;
        let direct_merges = DirectMerges::ask_for(project)?;
        let offspring = Offspring::from_now_on()?;
        let mut command = command(project)?;
        // Without `--fresh`, a goal that was finished a short while ago would not be planned at all.
        command
            .arg("run")
            .args(plan)
            .args(["--auto-approve", "--fresh"]);
        // Ctrl-C is for sdd alone, which ends the processes in the right order.
        #[cfg(unix)]
        std::os::unix::process::CommandExt::process_group(&mut command, 0);
        Ok(Self {
            command: command.args(arguments).spawn().map_err(cannot_run)?,
            files,
            offspring,
            earlier_run,
            _direct_merges: direct_merges,
            checkout: project.workspace.git_top.clone(),
            warnings: project.warnings.clone(),
        })
    }

    /// Whether a new run is on record. Fails with Bernstein's words once it is plain that there will be none.
    pub fn is_up(&mut self, project: &Project) -> Result<bool> {
        let ended = self.command.try_wait().context("Bernstein is lost")?;
        if ended.is_some() {
            self.offspring.collect_orphans();
        }
        let traces = self.files.traces(&Warnings::default());
        if traces.id.is_some() && traces.id != self.earlier_run {
            return Ok(true);
        }
        match ended {
            Some(_) if traces.is_alive == Some(true) => Ok(false),
            Some(_) if traces.has_watchdog => Err(Error::other(format!(
                "the orchestrator died at its start: {}",
                self.files.last_logged_line().unwrap_or_default()
            ))),
            Some(_) => Err(Error::other(format!(
                "Bernstein says: {}",
                last_words(project)?
            ))),
            None => Ok(false),
        }
    }

    /// A daemon that has died looks alive to Bernstein's watchdog until it is collected.
    pub fn collect_orphans(&self) {
        self.offspring.collect_orphans();
    }

    pub fn let_finish(&self) {
        let since = Instant::now();
        let is_alive = || self.files.traces(&self.warnings).is_alive == Some(true);
        while is_alive() && since.elapsed() < SEALING {
            std::thread::sleep(super::PAUSE / 5);
        }
    }
}

impl Drop for Bernstein {
    /// The orchestrator is given no chance to tidy up, since it would take the agents for dead and merge their drafts.
    fn drop(&mut self) {
        let daemons = self.files.living_daemons().into_iter();
        let (server, others): (Vec<_>, Vec<_>) = daemons.partition(|(name, _)| *name == "server");
        let pids = |daemons: Vec<(&str, u32)>| Vec::from_iter(daemons.iter().map(|it| it.1));
        let mut at_once = pids(others);
        if let Ok(None) = self.command.try_wait() {
            at_once.insert(0, self.command.id());
        }
        let mut ended = self.offspring.end(&at_once, &pids(server));
        // The orchestrator may have been in the middle of a merge, whose commits the agent's branch still has.
        if let Some(checkout) = self.checkout.as_deref().map(Checkout::new) {
            ended = ended.and(checkout.give_up_merge_of("refs/heads/agent/"));
        }
        if let Err(error) = ended {
            self.warnings.add(format!("{error:#}"));
        }
    }
}

/// Bernstein opens pull requests unless this file of its own says otherwise. It is put back as it was when this is dropped.
struct DirectMerges {
    path: PathBuf,
    before: Option<String>,
    warnings: Warnings,
}

impl DirectMerges {
    /// Asks for nothing if the project has chosen reviews or pull requests.
    fn ask_for(project: &Project) -> Result<Option<Self>> {
        const KEY: &str = "merge_strategy";
        let path = project.workspace.runtime("run_config.json");
        let before = path.exists().then(|| input::read(&path, MIB)).transpose()?;
        let mut config: Map<String, Value> = input::json(before.as_deref().unwrap_or("{}"))
            .with_context(|| format!("{} is corrupt", path.display()))?;
        let has_chosen = config.contains_key(KEY)
            || config.get("approval").is_some_and(|mode| mode != "auto")
            || plan_file::setting(project, KEY).as_deref() == Some("pr");
        if has_chosen {
            return Ok(None);
        }
        config.insert(KEY.to_owned(), "direct".into());
        atomic::replace(&path, &config)?;
        let warnings = project.warnings.clone();
        Ok(Some(Self {
            path,
            before,
            warnings,
        }))
    }
}

impl Drop for DirectMerges {
    fn drop(&mut self) {
        let restored = match &self.before {
            Some(text) => atomic::replace_content(&self.path, text),
            None => remove_if_there(&self.path),
        };
        if let Err(error) = restored {
            self.warnings.add(format!("{error:#}"));
        }
    }
}

fn log_path(project: &Project) -> PathBuf {
    project.workspace.runtime("sdd-bernstein.log")
}

/// Its output goes to a file, since that has the server's token now and then.
fn command(project: &Project) -> anyhow::Result<Command> {
    let path = log_path(project);
    let log = File::create(&path).with_context(|| format!("cannot write {}", path.display()))?;
    let mut command = Command::new("bernstein");
    command.current_dir(&project.workspace.root);
    // A line that Bernstein has wrapped could split a token, and hide it from redaction.
    command.env("COLUMNS", "10000");
    command
        .stdin(Stdio::null())
        .stdout(log.try_clone()?)
        .stderr(log);
    Ok(command)
}

fn cannot_run(error: std::io::Error) -> Error {
    Error::other(format!("cannot run `bernstein`: {error}"))
        .hint("install it with `pipx install bernstein`, so that it is on the PATH")
}

/// The last lines that the command has printed, on one line.
fn last_words(project: &Project) -> anyhow::Result<String> {
    let log = fs::read(log_path(project))?;
    let log = String::from_utf8_lossy(&log);
    let log = project.refreshed().secrets.redacted(without_colour(&log));
    let is_frame = |c: char| c.is_whitespace() || ('\u{2500}'..='\u{259f}').contains(&c);
    let lines = log.lines().map(|line| line.trim_matches(is_frame));
    let lines = Vec::from_iter(lines.filter(|line| !line.is_empty()));
    let last = lines[lines.len().saturating_sub(MOST_LINES)..].iter();
    let words = Vec::from_iter(last.flat_map(|line| line.split_whitespace()));
    Ok(clip(&words.join(" "), 1000))
}
