//! All tenants share a journal, while a snapshot is of one.

use std::collections::BTreeSet;

use crate::support::advice::Advice;
use crate::support::error::{Error, Result, Warnings};
use crate::support::words::{count, some_of};
use crate::tasks::DEFAULT_TENANT;
use crate::tasks::tracker::bernstein::wire::TenantTask;

/// The rows of the `chosen` tenant; else of the only one, or of `default`, which is what a plain token sees.
pub fn keep_one(
    mut rows: Vec<TenantTask>,
    chosen: Option<&str>,
    name: &str,
    warnings: &Warnings,
) -> Result<Vec<TenantTask>> {
    let present: Vec<&str> = rows
        .iter()
        .map(tenant)
        .collect::<BTreeSet<_>>()
        .into_iter()
        .collect();
    if present.is_empty() || (chosen.is_none() && present.len() == 1) {
        return Ok(rows);
    }
    let wanted = chosen.unwrap_or(DEFAULT_TENANT);
    if !present.contains(&wanted) {
        let error = Error::invalid(format!(
            "it has no task of the tenant `{wanted}`, only of {}",
            some_of(&present, 10)
        ));
        return Err(error.advise(Advice::NameTenant));
    }
    let all = rows.len();
    rows.retain(|row| tenant(row) == wanted);
    if chosen.is_none() {
        warnings.add(format!(
            "{name}: left out {} of tenants other than `default`",
            count(all - rows.len(), "task")
        ));
    }
    Ok(rows)
}

fn tenant(row: &TenantTask) -> &str {
    row.tenant
        .as_deref()
        .map(str::trim)
        .filter(|name| !name.is_empty())
        .unwrap_or(DEFAULT_TENANT)
}
