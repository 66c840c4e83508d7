//! The note operations as MCP tools, over standard input and output.

mod advice;
mod arguments;
mod schema;
mod tools;
mod transport;

use std::borrow::Cow;

use anyhow::Context;
use rmcp::model::{
    CallToolRequestParams, CallToolResponse, CallToolResult, ContentBlock, Implementation,
    JsonObject, ListToolsResult, PaginatedRequestParams, ProtocolVersion, ServerCapabilities,
    ServerConfig,
};
use rmcp::service::{RequestContext, ServerInitializeError};
use rmcp::{ErrorData, RoleServer, ServerHandler, ServiceExt};

use crate::notes::{agent, caller};
use crate::project::Project;
use crate::support::advice::Advice;
use crate::support::error::{Error, Result};
use crate::support::words::clip_bytes;
use tools::ToolDefinition;

const INSTRUCTIONS: &str = "Call check_inbox when you start. Call resume_task before you work on a task. \
    Call checkpoint after each meaningful step and before you stop, so that a teammate could go on from it. \
    Call finish_task when you are through.";
/// With these the warnings fit the room that a result's budget leaves.
const MOST_WARNINGS: usize = 3;
const LONGEST_WARNING: usize = 240;

/// Serves one client until it hangs up.
pub fn serve(project: Project, for_user: fn(&Advice) -> Option<String>) -> Result<()> {
    let runtime = tokio::runtime::Builder::new_current_thread()
        .enable_time()
        .build()
        .context("cannot start")?;
    let server = ToolServer { project, for_user };
    Ok(runtime.block_on(async {
        match server.serve(transport::Stdio::start()).await {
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

#[derive(Clone)]
struct ToolServer {
    project: Project,
    for_user: fn(&Advice) -> Option<String>,
}

impl ToolServer {
    /// `session` is the id of the client's session, if the call came with one.
    fn call(
        &self,
        definition: &ToolDefinition,
        arguments: JsonObject,
        session: Option<String>,
    ) -> CallToolResult {
        // A restarted server has another port and token.
        let project = caller::follow(self.project.refreshed().in_session(session));
        let schema = definition.tool.schema_as_json_value();
        let arguments = arguments::tidy(arguments, &schema, &project.warnings);
        let outcome = agent(&project).and_then(|it| (definition.run)(&project, &it, arguments));
        let word = |advice: &_| advice::word(advice, self.for_user);
        let warnings = project.warnings.take(word, &project.secrets);
        let warnings: Vec<String> = warnings
            .iter()
            .take(MOST_WARNINGS)
            .map(|warning| clip_bytes(warning, LONGEST_WARNING))
            .collect();

        let explained = |error| {
            let error = project.explain(error).presented(word, &project.secrets);
            error.to_string() + &labelled("Hint", error.hints())
        };
        let failure = match outcome {
            Ok((mut result, error)) => {
                if !warnings.is_empty() {
                    result["warnings"] = warnings.into();
                }
                let Some(error) = error else {
                    return CallToolResult::structured(result);
                };
                format!("{}\nWhat this checkout knows: {result}", explained(error))
            }
            Err(error) => explained(error) + &labelled("Warning", &warnings),
        };
        // A failure is a tool error and not a protocol error, so that the agent reads it and can act on it.
        CallToolResult::error(vec![ContentBlock::text(failure)])
    }
}

fn agent(project: &Project) -> Result<String> {
    // A client may start its servers in the user's home, or at the root.
    if !project.workspace.is_a_project() && project.settings().dir.is_none() {
        let folder = project.workspace.cwd.display();
        return Err(Error::invalid(format!("this server was started in {folder}, outside any project: there is no git checkout or .sdd folder there"))
            .hint("for your user: start it in the project, or name the project with `sdd mcp -C DIR`"));
    }
    agent::of_caller(project)
}

/// Puts each of the `texts` on a new line.
fn labelled(label: &str, texts: &[String]) -> String {
    texts.iter().map(|it| format!("\n{label}: {it}")).collect()
}

impl ServerHandler for ToolServer {
    fn get_info(&self) -> ServerConfig {
        let instructions = match &self.project.settings().agent {
            Some(agent) => format!("You are the agent {agent}. {INSTRUCTIONS}"),
            None => INSTRUCTIONS.to_owned(),
        };
        ServerConfig::new(ServerCapabilities::builder().enable_tools().build())
            .with_server_info(Implementation::new("sdd", env!("CARGO_PKG_VERSION")))
            .with_instructions(instructions)
    }

    fn supported_protocol_versions(&self) -> Cow<'static, [ProtocolVersion]> {
        let known = ProtocolVersion::KNOWN_VERSIONS.iter().cloned();
        known
            .filter(|it| *it != ProtocolVersion::V_2025_03_26)
            .collect()
    }

    async fn list_tools(
        &self,
        _: Option<PaginatedRequestParams>,
        _: RequestContext<RoleServer>,
    ) -> Result<ListToolsResult, ErrorData> {
        let tools = tools::all().map(|definition| definition.tool);
        Ok(ListToolsResult::with_all_items(tools.into()))
    }

    async fn call_tool(
        &self,
        request: CallToolRequestParams,
        context: RequestContext<RoleServer>,
    ) -> Result<CallToolResponse, ErrorData> {
        let definition = tools::all()
            .into_iter()
            .find(|definition| definition.tool.name == request.name)
            .ok_or_else(|| ErrorData::invalid_params("there is no such tool", None))?;
        let server = self.clone();
        let arguments = request.arguments.unwrap_or_default();
        // Codex has one process for all its sessions, and says with each call whose it is.
        let session = context.meta.get("sessionId").and_then(|id| id.as_str());
        let session = session.map(str::to_owned);
        let call = move || server.call(&definition, arguments, session);
        let result = tokio::task::spawn_blocking(call).await;
        result
            .map(CallToolResponse::from)
            .map_err(|error| ErrorData::internal_error(error.to_string(), None))
    }
}
