//! Runs an agent function once, and holds what its hooks declared.

mod call_context;
mod callbacks;
mod children;
mod contexts;
mod data_pace;
mod delegation;
mod environment;
mod equipment;
mod event_contexts;
mod frame;
mod plans;
mod scope;
mod steps;

use std::sync::Arc;

use generational_box::{Owner, SyncStorage};

pub use call_context::CallContext;
pub(crate) use callbacks::{AsyncCallback, Callbacks, MetadataCallback};
pub(crate) use children::{Resolutions, Rest, TaskLink, Tether};
pub use contexts::Context;
pub(crate) use contexts::Contexts;
pub(crate) use delegation::{ChildAnswer, ChildKind, Delegation, Lineage};
pub(crate) use environment::{Environment, Host, State};
pub(crate) use equipment::{Catalog, Equipment, Opener, WORKSPACE_INTRODUCTION};
pub(crate) use event_contexts::Appended;
pub use event_contexts::{AgentFinishContext, AgentStartContext, ResponseContext, ToolCallInfo};
pub use frame::Frame;
pub(crate) use frame::{Declarations, Place};
pub(crate) use plans::Plans;
pub use scope::WriteError;
pub(crate) use scope::{Effect, Scope, ScopeHandle};
pub(crate) use steps::{RecordedSteps, Steps, refuse_inside_step};

use crate::agent::Agent;
use crate::agent::rule::Rule;
use crate::agent::skill::Skill;
use crate::agent::subagent::Subagent;
use crate::agent::tool::Definition;
use crate::base::error::{Error, ErrorKind, contain};
use crate::base::failure::Failure;
use crate::base::model::Model;
use crate::base::schema::LazySchema;
use crate::provider::{HostedTool, ToolDefinition};

/// One render's result. Dropping it closes its setters and writers.
pub(crate) struct Render {
    pub(crate) prompt: String,
    /// Of the prompt before equipment and the catalog added to it.
    authors_bytes: usize,
    pub(crate) model: Model,
    pub(crate) tools: Vec<Definition>,
    skills: Vec<Skill>,
    pub(crate) subagents: Vec<Subagent>,
    pub(crate) connections: Vec<(String, Opener)>,
    pub(crate) declared_sandbox: Option<Opener>,
    /// The opened one, once the render is equipped.
    sandbox: Option<Arc<Equipment>>,
    pub(crate) callbacks: Callbacks,
    /// Those from above it, and then its own.
    pub(crate) rules: Vec<Rule>,
    pub(crate) plans: Plans,
    pub(crate) data_parts: Vec<(String, Place)>,
    pub(crate) scope: Arc<Scope>,
    pub(crate) environment: Arc<Environment>,
    _handles: Owner<SyncStorage>,
}

impl Render {
    pub(crate) fn of(
        agent: &Agent,
        environment: Environment,
        state: Arc<State>,
    ) -> Result<Self, Error> {
        // A type that changed under stored data is caught here, where no unwinding is needed.
        agent.read_initial_data(&environment.initial_data)?;

        let (handles, scope, environment) =
            (Owner::default(), Arc::new(Scope::default()), Arc::new(environment));
        let handle = ScopeHandle::new(&handles, scope.clone());
        let mut declarations = Declarations::new(environment.clone(), state, scope.clone(), handle);
        let lineage = environment.lineage.as_deref();
        if let Some(preset) = lineage.and_then(|lineage| lineage.preset) {
            preset(&mut declarations);
        }
        let (returned, declared) = Frame::lend(declarations, |frame| {
            contain(ErrorKind::Render, "it", || (agent.render)(frame))
        });

        let Declarations {
            model, tools, instructions, callbacks, data_parts, mut problems, ..
        } = declared;
        let model = lineage.map(|lineage| lineage.model.clone()).or(model.map(|(model, _)| model));
        match &returned {
            Err(error) => problems.push(error.to_string()),
            Ok(_) if model.is_none() => problems.push("it did not call `use_model`".into()),
            Ok(_) => {}
        }
        let (Ok(returned), Some(model), true) = (returned, model, problems.is_empty()) else {
            return Err(failed(agent, &problems.join("; ")));
        };
        let sections =
            [returned].into_iter().chain(instructions).filter(|text| !text.trim().is_empty());
        let prompt =
            sections.reduce(|prompt, section| prompt + "\n\n" + &section).unwrap_or_default();
        let mut tools: Vec<_> = tools.into_iter().map(|(tool, _)| tool).collect();
        // They stay for as long as the model takes.
        tools.shrink_to_fit();
        scope.open();
        Ok(Self {
            authors_bytes: prompt.len(),
            prompt,
            model,
            tools,
            skills: declared.skills.into_iter().map(|(skill, _)| skill).collect(),
            subagents: declared.subagents.into_iter().map(|(subagent, _)| subagent).collect(),
            connections: declared
                .connections
                .into_iter()
                .map(|(name, open, _)| (name, open))
                .collect(),
            declared_sandbox: declared.sandbox.map(|(open, _)| open),
            sandbox: None,
            callbacks,
            rules: declared.rules,
            plans: declared.plans,
            data_parts,
            scope,
            environment,
            _handles: handles,
        })
    }

    pub(crate) fn authors_prompt(&self) -> &str {
        self.prompt.get(..self.authors_bytes).unwrap_or_default()
    }

    pub(crate) fn has_tool(&self, name: &str) -> bool {
        self.tools.iter().any(|tool| tool.name == name)
    }

    pub(crate) fn tool(&self, name: &str) -> Result<&Definition, Failure> {
        self.tools.iter().find(|tool| tool.name == name).ok_or_else(|| {
            let offered: Vec<_> = self.tools.iter().map(|tool| &*tool.name).collect();
            Failure::message(format!("there is no tool named {name:?}; the tools are {offered:?}"))
        })
    }

    /// The tools as a provider needs them, which is when their schemas are first built.
    pub(crate) fn tool_definitions(&self) -> Result<Vec<ToolDefinition>, Error> {
        let define = |tool: &Definition| {
            let unusable = |problem| {
                Error::new(
                    ErrorKind::Render,
                    format!("the tool {:?} cannot be offered: {problem}", tool.name),
                )
            };
            tool.output.as_ref().map(LazySchema::get).transpose().map_err(unusable)?;
            let schema = tool.input.get().map_err(unusable)?.document.clone();
            Ok(ToolDefinition {
                name: tool.name.clone(),
                description: tool.description.clone(),
                schema,
            })
        };
        contain(ErrorKind::Render, "building a tool's schema", || {
            let mut defined = Vec::with_capacity(self.tools.len());
            self.tools
                .iter()
                .filter(|tool| tool.hosting.is_none())
                .try_for_each(|tool| define(tool).map(|tool| defined.push(tool)))?;
            Ok(defined)
        })?
    }

    pub(crate) fn hosted_tools(&self) -> Vec<HostedTool> {
        self.tools.iter().filter_map(Definition::hosted).collect()
    }

    /// Clients rely on a response's data parts staying the same from one render to the next.
    pub(crate) fn check_data_parts(
        &self,
        agent: &Agent,
        earlier: &[(String, Place)],
    ) -> Result<(), Error> {
        let only_in = |these: &[(String, Place)], those: &[(String, Place)]| {
            these.iter().find(|(name, _)| those.iter().all(|(other, _)| other != name)).cloned()
        };
        match only_in(&self.data_parts, earlier).or_else(|| only_in(earlier, &self.data_parts)) {
            Some((name, place)) => Err(failed(
                agent,
                &format!("`use_data_writer` at {place} declares {name:?} in some renders only"),
            )),
            None => Ok(()),
        }
    }
}

impl Drop for Render {
    fn drop(&mut self) {
        self.scope.close();
    }
}

fn failed(agent: &Agent, problems: &str) -> Error {
    Error::new(
        ErrorKind::Render,
        format!("the agent {:?} could not render: {problems}", agent.name),
    )
}
