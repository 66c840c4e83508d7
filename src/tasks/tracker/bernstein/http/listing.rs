//! Reads every task, once each.
//!
//! The whole list is never filtered by status: a task that changes status would move between
//! lists and be lost. The unfiltered list is in creation order and only grows.

use std::collections::HashSet;

use reqwest::Method;
use serde_json::json;

use super::client::{Query, Server, with_json};
use super::rows;
use crate::support::error::{Error, Result};
use crate::tasks::tracker::bernstein::wire::{self, Page, TenantTask};
use crate::tasks::{Detail, MAX_TASKS, SERVER_PAGE_CAP, Task};

/// A task costs the server over ten times as much in a page as in GraphQL, which a run with a claim needs anyway.
const FIRST_PAGE: usize = 5;

/// The server splits a query on spaces and braces, so these have no commas.
const OUTLINE_FIELDS: &str = "id title status role priority depends_on depends_on_repo repo parent_task_id owned_files \
    metadata result_summary terminal_reason tenant_id assigned_agent claimed_by_session claimed_at completed_at";
const DETAIL_FIELDS: &str = "description completion_signals model cli effort scope complexity";

impl Server {
    pub fn rows(&self, detail: Detail) -> Result<Vec<TenantTask>> {
        let first = self.page(FIRST_PAGE, 0, &[], detail)?;
        match self.shortcut(&first, detail) {
            Some(rows) => Ok(rows),
            None => self.page_on(first, &[], detail),
        }
    }

    pub fn tasks(&self) -> Result<Vec<Task>> {
        self.rows(Detail::Outline).map(wire::into_tasks)
    }

    /// One page of the list, and how long that is.
    pub fn tasks_from(&self, offset: usize, limit: usize) -> Result<(Vec<Task>, usize)> {
        let page = self.page(limit, offset, &[], Detail::Outline)?;
        let total = page.total.unwrap_or(page.tasks.len());
        Ok((wire::into_tasks(page.tasks), total))
    }

    pub(super) fn page(
        &self,
        limit: usize,
        offset: usize,
        filter: Query<'_>,
        detail: Detail,
    ) -> Result<Page> {
        let limit = limit.to_string();
        let offset = offset.to_string();
        let query = [filter, &[("limit", &limit), ("offset", &offset)]].concat();
        let mut reply = self.get(&["tasks"], &query)?;
        // A minimal server may know the path only without a query.
        if filter.is_empty() && matches!(reply.status.as_u16(), 400 | 404 | 422) {
            reply = self.get(&["tasks"], &[])?;
        }
        let counted = reply
            .header("x-total-count")
            .and_then(|count| count.parse().ok());
        let mut page = reply.parse("a task list", Page::parse)?;
        if detail == Detail::Outline {
            for row in &mut page.tasks {
                row.task.extras.edit(|it| {
                    it.description = None;
                    it.agent_settings.clear();
                });
            }
        }
        page.total = page.total.or(counted);
        Ok(page)
    }

    /// Everything in one GraphQL request, if `first` leaves something open and the answer agrees with it.
    fn shortcut(&self, first: &Page, detail: Detail) -> Option<Vec<TenantTask>> {
        // A page does not say in whose name a task is claimed.
        let has_claims = first.tasks.iter().any(|row| {
            row.task.can_be_held() || (detail == Detail::Full && row.task.claimed_at.is_some())
        });
        let total = first
            .total
            .filter(|total| *total > first.tasks.len() || has_claims)?;
        let tenant = &first.tasks.first()?.tenant;
        let fields = match detail {
            Detail::Outline => OUTLINE_FIELDS.to_owned(),
            Detail::Full => format!("{OUTLINE_FIELDS} {DETAIL_FIELDS}"),
        };
        let mut rows = self.graphql("", &fields, total)?;
        // Older servers answer with every tenant's tasks.
        rows.retain(|row| row.tenant == *tenant);
        let is_same = |(a, b): (&TenantTask, &TenantTask)| {
            a.task.id == b.task.id && a.task.title == b.task.title
        };
        let agrees = rows.len() == total && rows.iter().zip(&first.tasks).all(is_same);
        (agrees && wire::repeated_id(&rows).is_none()).then_some(rows)
    }

    /// `None` for any trouble: agent tokens and read-only servers have no GraphQL.
    pub(super) fn graphql(
        &self,
        filter: &str,
        fields: &str,
        expected: usize,
    ) -> Option<Vec<TenantTask>> {
        let query = format!("{{ tasks{filter} {{ {fields} }} }}");
        let request = self.request(Method::POST, &["graphql"], &[]);
        let request = with_json(request, json!({ "query": query }));
        rows::read(self.hurried().stream(request)?, expected, rows::WINDOW)
    }

    /// Reads on from the first page, until the list is as long as the server last said.
    pub(super) fn page_on(
        &self,
        first: Page,
        filter: Query<'_>,
        detail: Detail,
    ) -> Result<Vec<TenantTask>> {
        let Page {
            tasks: mut rows,
            mut total,
            ..
        } = first;
        let mut seen = HashSet::new();
        let mut last_length = rows.len();
        loop {
            let mut fresh = rows[rows.len() - last_length..]
                .iter()
                .map(|row| &row.task.id);
            if let Some(id) = fresh.find(|id| !seen.insert(String::clone(id))) {
                return Err(inconsistent(format!("it listed task {id} twice")));
            }
            if total.unwrap_or(0).max(rows.len()) > MAX_TASKS {
                return Err(Error::server(wire::too_many()));
            }
            match total {
                Some(total) if rows.len() == total => return Ok(rows),
                Some(total) if rows.len() > total || last_length == 0 => {
                    return Err(inconsistent(format!(
                        "it counts {total} tasks, but listed {}",
                        rows.len()
                    )));
                }
                Some(total) => self
                    .activity
                    .set(format!("Read {} of {total} tasks", rows.len())),
                // With no count, only a list that fills a page may have more behind it.
                None if ![FIRST_PAGE, SERVER_PAGE_CAP].contains(&last_length) => return Ok(rows),
                None => {}
            }

            let page = self.page(SERVER_PAGE_CAP, rows.len(), filter, detail)?;
            let first_id = |rows: &[TenantTask]| rows.first().map(|row| row.task.id.clone());
            let is_bare = total.is_none() && page.total.is_none();
            if is_bare && page.tasks.len() >= rows.len() && first_id(&page.tasks) == first_id(&rows)
            {
                // This server has no offsets, so what it sent is all there is.
                return match wire::repeated_id(&page.tasks) {
                    Some(id) => Err(inconsistent(format!("it listed task {id} twice"))),
                    None => Ok(page.tasks),
                };
            }
            if page.offset.is_some_and(|offset| offset != rows.len()) {
                return Err(inconsistent(format!(
                    "it sent another page when asked for offset {}",
                    rows.len()
                )));
            }
            if page.total < total {
                return Err(inconsistent(
                    "its count fell between two pages, as after a restart".to_owned(),
                ));
            }
            total = page.total;
            last_length = page.tasks.len();
            rows.extend(page.tasks);
        }
    }
}

fn inconsistent(why: String) -> Error {
    Error::server(format!("the server's task list does not add up: {why}"))
        .hint("try again; if it stays so, check any cache or proxy in front of the server")
}
