//! Finds the programs that a client would run.

use std::io::{self, Read, Seek};
use std::path::{Path, PathBuf};
use std::process::{Command, Stdio};
use std::time::Duration;

use wait_timeout::ChildExt;

/// The help of every release has these words.
const OUR_HELP: &str = "where work by AI agents stands";
const PATIENCE: Duration = Duration::from_secs(5);

/// `path` has the folders that a client would look in.
pub fn find(name: &str, path: &[PathBuf]) -> Option<PathBuf> {
    let file = format!("{name}{}", std::env::consts::EXE_SUFFIX);
    let mut places = path.iter().map(|folder| folder.join(&file));
    places.find(|place| is_executable(place))
}

/// Other programs are called sdd too. Says so if the hooks and the tools would run one of those.
pub fn anothers_sdd(path: &[PathBuf]) -> Option<String> {
    let found = find("sdd", path)?;
    let this = std::env::current_exe().and_then(dunce::canonicalize);
    let is_this = dunce::canonicalize(&found).ok() == this.ok();
    if is_this || help_of(&found).is_ok_and(|help| help.contains(OUR_HELP)) {
        return None;
    }
    Some(format!(
        "{} is another program called sdd; put this one before it on the PATH",
        found.display()
    ))
}

fn help_of(program: &Path) -> io::Result<String> {
    let mut output = tempfile::tempfile()?;
    let mut child = Command::new(program)
        .arg("--help")
        .stdin(Stdio::null())
        .stdout(output.try_clone()?)
        .stderr(Stdio::null())
        .spawn()?;
    if child.wait_timeout(PATIENCE)?.is_none() {
        child.kill()?;
        child.wait()?;
    }
    output.rewind()?;
    io::read_to_string(output.take(crate::support::input::MIB as u64))
}

fn is_executable(place: &Path) -> bool {
    #[cfg(unix)]
    return place.metadata().is_ok_and(|file| {
        file.is_file() && std::os::unix::fs::MetadataExt::mode(&file) & 0o111 != 0
    });
    #[cfg(not(unix))]
    place.is_file()
}
