//! Writes what `report` and `plan` make to the file that `--output` names.

use std::path::{Path, is_separator};

use crate::project::Project;
use crate::run::snapshot::store;
use crate::support::atomic;
use crate::support::error::{Error, Result};

pub fn write(project: &Project, output: &Path, text: &str) -> Result<()> {
    check(project, output)?;
    let path = project.workspace.resolve(output);
    Ok(atomic::replace_content(&path, text)?)
}

pub fn check(project: &Project, output: &Path) -> Result<()> {
    let path = project.workspace.resolve(output);
    let name = output.display();
    if path.is_dir() || output.to_string_lossy().ends_with(is_separator) {
        return Err(Error::invalid(format!(
            "--output needs a file, and {name} is a folder"
        )));
    }
    store::check_output(project, output, false)
}
