//! The note operations as MCP tools, over standard input and output.

mod advice;
mod arguments;
mod read;
mod schema;
mod tools;
mod transport;

use std::sync::Arc;

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ServerCapabilities, ServerConfig, Tool,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};
use serde_json::Value;

use crate::advice::Advice;
use crate::error::{Error, Result};
use crate::project::Project;
use crate::words::clip_bytes;
use crate::workflow::agent;

const INSTRUCTIONS: &str = "Call check_inbox when you start. Call resume_task before you work on a task. \
    Call checkpoint after each meaningful step and before you stop, so that a teammate could go on from it. \
    Call finish_task when you are through.";
/// With these the warnings fit the room that a result's budget leaves.
const MOST_WARNINGS: usize = 3;
const LONGEST_WARNING: usize = 240;

/// Serves one client until it hangs up. With no `agent` it is the checkout's own.
pub fn serve(
    project: Project,
    agent: Option<String>,
    for_owner: fn(&Advice) -> String,
) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .context("cannot start")?;
    Ok(runtime.block_on(async {
        match Notes(Arc::new(AgentConnection {
            project,
            agent,
            for_owner,
        }))
        .serve(transport::Stdio::start())
        .await
        {
            Ok(service) => service
                .waiting()
                .await
                .map(drop)
                .context("the MCP session failed"),
            Err(ServerInitializeError::ConnectionClosed(_)) => Ok(()),
            Err(error) => Err(error).context("the MCP handshake failed"),
        }
    })?)
}

struct AgentConnection {
    project: Project,
    agent: Option<String>,
    for_owner: fn(&Advice) -> String,
}

struct Notes(Arc<AgentConnection>);

impl AgentConnection {
    fn call(&self, (tool, run): (Tool, tools::Run), arguments: JsonObject) -> CallToolResult {
        // A restarted server has another port and token.
        let project = self.project.refreshed();
        let known: Vec<&str> = tool.input_schema["properties"]
            .as_object()
            .into_iter()
            .flatten()
            .map(|(name, _)| &**name)
            .collect();
        let arguments = arguments::tidy(arguments, &known, &project.warnings);
        let (mut value, error) = match self
            .agent(&project)
            .and_then(|agent| run(&project, &agent, &arguments))
        {
            Ok((value, error)) => (Some(value), error),
            Err(error) => (None, Some(error)),
        };

        let warnings = project.warnings.take(&project.secrets);
        let warnings: Vec<String> = warnings
            .iter()
            .take(MOST_WARNINGS)
            .map(|warning| clip_bytes(warning, LONGEST_WARNING))
            .collect();
        let mut text = error.map(|error| self.explain(error, &project));
        if let Some(Value::Object(fields)) = value.as_mut().filter(|_| !warnings.is_empty()) {
            fields.insert("warnings".to_owned(), warnings.into());
        } else if let Some(text) = &mut text {
            text.extend(
                warnings
                    .iter()
                    .map(|warning| format!("\nWarning: {warning}")),
            );
        }
        // A tool error, not a protocol error, so that the agent reads it and can act on it.
        match (text, value) {
            (None, value) => CallToolResult::structured(value.unwrap_or_default()),
            (Some(text), None) => CallToolResult::error(vec![ContentBlock::text(text)]),
            (Some(text), Some(known)) => CallToolResult::error(vec![ContentBlock::text(format!(
                "{text}\nWhat this checkout knows: {known}"
            ))]),
        }
    }

    fn agent(&self, project: &Project) -> Result<String> {
        // A client may start its servers in the user's home, or at the root.
        if !project.workspace.is_a_project() && project.settings().dir.is_none() {
            let folder = project.workspace.cwd.display();
            return Err(Error::invalid(format!("this server was started in {folder}, outside any project: there is no git checkout or .sdd folder there"))
                .hint("for your owner: start it in the project, or name the project with `sdd mcp -C DIR`"));
        }
        self.agent
            .clone()
            .map_or_else(|| agent::checkout_name(project), Ok)
    }

    fn explain(&self, error: Error, project: &Project) -> String {
        let error = project.explain(error).presented(
            |advice| advice::word(advice, self.for_owner),
            &project.secrets,
        );
        error.hints().iter().fold(error.to_string(), |text, hint| {
            format!("{text}\nHint: {hint}")
        })
    }
}

impl ServerHandler for Notes {
    fn get_info(&self) -> ServerConfig {
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sdd", env!("CARGO_PKG_VERSION")))
            .with_instructions(
                self.0
                    .agent
                    .as_ref()
                    .map(|agent| format!("You are the agent {agent}. "))
                    .unwrap_or_default()
                    + INSTRUCTIONS,
            )
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        Ok(ListToolsResult::with_all_items(
            tools::all().into_iter().map(|(tool, _)| tool).collect(),
        ))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        _: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let tool = (tools::all()
            .into_iter()
            .find(|(tool, _)| tool.name == request.name))
        .ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        let (session, arguments) = (self.0.clone(), request.arguments.unwrap_or_default());
        let result = tokio::task::spawn_blocking(move || session.call(tool, arguments)).await;
        result
            .map(CallToolResponse::from)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}
