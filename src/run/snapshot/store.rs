//! The snapshot files of a project, in `.sdd/sessions/`.

use std::path::{Path, PathBuf, is_separator};

use anyhow::Context;
use chrono::Utc;
use serde::Serialize;

use super::name::{ENDING, SnapshotName};
use super::{PartialState, artifacts};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::count;
use crate::support::{atomic, folder, input};

/// Clocks that differ by less than this many seconds are not worth a warning.
const ORDINARY_SKEW: u64 = 60;
const ARCHIVE_ENDING: &str = "-work.bundle";

/// A snapshot and its file. As JSON it is still a snapshot, with one key more.
#[derive(Serialize)]
pub struct StoredSnapshot {
    #[serde(serialize_with = "folder::serialize_path")]
    pub path: PathBuf,
    #[serde(flatten)]
    pub state: PartialState,
}

impl StoredSnapshot {
    pub fn load(path: PathBuf) -> Result<Self> {
        Ok(Self {
            state: PartialState::load(&path)?,
            path,
        })
    }

    /// One of many: a file that cannot be read is a warning.
    pub fn load_or_warn(project: &Project, path: PathBuf) -> Option<Self> {
        Self::load(path)
            .inspect_err(|error| project.warnings.add(format!("skipped: {error}")))
            .ok()
    }

    pub fn id(&self) -> String {
        id_of(&self.path)
    }

    pub fn redacted(mut self, project: &Project) -> Self {
        project.secrets.redact_all(&mut self.state);
        self
    }
}

/// What `list` prints, and other commands take.
pub fn id_of(path: &Path) -> String {
    let name = path.file_name().unwrap_or_default().to_string_lossy();
    name.strip_suffix(ENDING).unwrap_or(&name).to_owned()
}

pub fn save(project: &Project, state: PartialState) -> Result<StoredSnapshot> {
    let state = state.into_stored();
    let path = save_into(&project.workspace.sessions(), &state)?;
    warn_of_a_wrong_clock(project, &path);
    Ok(StoredSnapshot { path, state })
}

fn save_into(folder: &Path, state: &PartialState) -> Result<PathBuf> {
    Ok(atomic::create(folder, names_for(folder, state), state)?)
}

/// Where `state` is to go in a folder that has no other writer.
pub fn next_path(folder: &Path, state: &PartialState) -> Result<PathBuf> {
    let mut paths = names_for(folder, state).map(|name| folder.join(name));
    Ok(paths
        .find(|path| !path.exists())
        .context("every file name is taken")?)
}

fn names_for(folder: &Path, state: &PartialState) -> impl Iterator<Item = String> {
    // If the folder cannot be listed, writing to it fails with the better message.
    let latest = files_in(folder).unwrap_or_default().pop();
    let latest = latest.and_then(SnapshotName::of_file);
    let names = SnapshotName::candidates(state.time().timestamp().unsigned_abs(), latest, now());
    names.map(|name| name.to_string())
}

/// Refuses an `--output` that would replace the journal, the file that the tasks are read from, a snapshot or an
/// archive. With `is_a_copy` the output is a snapshot too, and may replace an earlier copy under a name of the caller's own.
pub fn check_output(project: &Project, output: &Path, is_a_copy: bool) -> Result<()> {
    let real = |path: &Path| dunce::canonicalize(project.workspace.resolve(path)).ok();
    let Some(file) = real(output).filter(|file| file.is_file()) else {
        return Ok(());
    };
    let journal = project.workspace.journal();
    let mut sources = project.settings().from.iter().chain([&journal]);
    let what = if sources.any(|source| real(source).as_ref() == Some(&file)) {
        "where the tasks come from"
    } else if SnapshotName::of_file(&file).is_some()
        || (!is_a_copy && PartialState::load(&file).is_ok())
    {
        "a snapshot"
    } else if file.to_string_lossy().ends_with(ARCHIVE_ENDING) {
        "an archive"
    } else {
        return Ok(());
    };
    let why = format!(
        "{} is {what}, which --output would replace",
        output.display()
    );
    Err(Error::invalid(why).hint("name another file"))
}

/// Writes a copy to `target`: into it if it is a folder or ends like one, and else in its place.
pub fn export(snapshot: &StoredSnapshot, target: &Path) -> Result<PathBuf> {
    if !target.is_dir() && !target.to_string_lossy().ends_with(is_separator) {
        atomic::replace(target, &snapshot.state)?;
        return Ok(target.to_owned());
    }
    let twin = target.join(snapshot.path.file_name().unwrap_or_default());
    if PartialState::load(&twin).is_ok_and(|it| it.timestamp == snapshot.state.timestamp) {
        return Ok(twin);
    }
    save_into(target, &snapshot.state)
}

/// Where the archive of the snapshot in `file` is, if it has one.
pub fn archive_beside(file: &Path) -> PathBuf {
    let id = id_of(file);
    let stem = id.strip_suffix(".json").unwrap_or(&id);
    file.with_file_name(format!("{stem}{ARCHIVE_ENDING}"))
}

/// The project's snapshot files, in the order of writing.
pub fn files(project: &Project) -> Result<Vec<PathBuf>> {
    let files = files_in(&project.workspace.sessions())?;
    if let Some(latest) = files.last() {
        warn_of_a_wrong_clock(project, latest);
    }
    Ok(files)
}

/// The other snapshot files in the folder of `file`.
pub fn files_beside(file: &Path) -> Result<Vec<PathBuf>> {
    let folder = file.parent().filter(|_| !input::is_stdin(file));
    let mut files = folder.map(files_in).transpose()?.unwrap_or_default();
    files.retain(|path| path != file);
    Ok(files)
}

/// The latest of those that has its archive.
pub fn last_with_archive(path: &Path) -> Result<Option<PathBuf>> {
    let mut files = files_beside(path)?.into_iter();
    Ok(files.rfind(|file| archive_beside(file).is_file()))
}

/// The snapshot files that are in `folder` itself, in the order of writing.
pub fn files_in(folder: &Path) -> Result<Vec<PathBuf>> {
    let named = |file: String| Some((SnapshotName::of_file(&file)?, file));
    let mut files = Vec::from_iter(folder::names(folder)?.into_iter().filter_map(named));
    files.sort();
    Ok(files.iter().map(|(_, file)| folder.join(file)).collect())
}

fn warn_of_a_wrong_clock(project: &Project, latest: &Path) {
    if let Some(SnapshotName { place, second, .. }) = SnapshotName::of_file(latest)
        && place > now().min(second) + ORDINARY_SKEW
    {
        project.warnings.add(format!(
            "snapshot {place} was dated by a clock that was ahead of this one; the latest is the one written last, {}",
            id_of(latest)
        ));
    }
}

fn now() -> u64 {
    Utc::now().timestamp().unsigned_abs()
}

/// The snapshots in `files`, which are oldest first. Each is read only when it is reached.
pub fn newest_first(
    project: &Project,
    files: Vec<PathBuf>,
) -> impl Iterator<Item = StoredSnapshot> {
    let load = |path| StoredSnapshot::load_or_warn(project, path);
    files.into_iter().rev().filter_map(load)
}

/// The project's last snapshot that can be read.
pub fn latest(project: &Project) -> Result<Option<StoredSnapshot>> {
    Ok(newest_first(project, files(project)?).next())
}

/// Opens `latest`, `latest~N`, an id, a file or the latest in a folder, for showing.
pub fn find(project: &Project, reference: &str) -> Result<StoredSnapshot> {
    let sessions = project.workspace.sessions();
    let by_id = sessions.join(format!("{reference}{ENDING}"));
    let by_path = project.workspace.resolve(reference.as_ref());
    let snapshot = if reference == "latest" {
        nth_newest(project, 0)?
    } else if let Some(back) = reference.strip_prefix("latest~") {
        let not_a_number = |_| {
            Error::invalid(format!(
                "`{reference}` needs a number after the ~, as in latest~1"
            ))
        };
        nth_newest(project, back.parse().map_err(not_a_number)?)?
    } else if !reference.contains(is_separator) && by_id.exists() {
        StoredSnapshot::load(by_id)?
    } else if by_path.is_dir() {
        StoredSnapshot::load(latest_in(project, &by_path)?)?
    } else if by_path.exists() || input::is_stdin(&by_path) {
        StoredSnapshot::load(by_path)?
    } else {
        let forms = "give latest, latest~N, an id from {}, or the path of a snapshot file";
        return Err(Error::other(format!("there is no snapshot `{reference}`"))
            .advise(Advice::run(forms, "sdd list")));
    };
    Ok(snapshot.redacted(project))
}

/// The folder that `reference` names, unless it means one of the project's own snapshots.
pub fn folder_named(project: &Project, reference: &str) -> Option<PathBuf> {
    let path = project.workspace.resolve(reference.as_ref());
    (reference != "latest" && path.is_dir()).then_some(path)
}

/// A folder that has no snapshot of its own is taken for one of downloaded artifacts.
fn latest_in(project: &Project, folder: &Path) -> Result<PathBuf> {
    let latest = match files_in(folder)?.pop() {
        Some(path) => Some(path),
        None => artifacts::snapshot_files(folder, &project.warnings)?.pop(),
    };
    latest.ok_or_else(|| too_few(folder, 0))
}

fn nth_newest(project: &Project, back: usize) -> Result<StoredSnapshot> {
    let mut seen = 0;
    let snapshots = newest_first(project, files(project)?);
    let found = snapshots.inspect(|_| seen += 1).nth(back);
    found.ok_or_else(|| too_few(&project.workspace.sessions(), seen))
}

pub fn too_few(folder: &Path, snapshots: usize) -> Error {
    let have = match snapshots {
        0 => "no snapshot".to_owned(),
        _ => format!("only {}", count(snapshots, "snapshot")),
    };
    Error::other(format!("{} has {have}", folder.display()))
        .advise(Advice::run("take one with {}", "sdd checkpoint"))
}
