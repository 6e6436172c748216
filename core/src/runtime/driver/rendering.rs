//! Renders for the step at hand, and opens the equipment that the render declares.

use std::sync::Arc;

use futures_util::future::try_join_all;

use super::{Driver, Halt};
use crate::conversation::{Origin, Record};
use crate::error::{Error, ErrorKind};
use crate::failure;
use crate::message::Message;
use crate::render::{Catalog, Environment, Equipment, Equipped, Place, Render};
use crate::runtime::host::Family;

/// What a response keeps in memory from one render to the next.
#[derive(Default)]
pub(super) struct Outfit {
    data_parts: Option<Vec<(String, Place)>>,
    /// From the response's first render, until they are opened.
    pub(super) declared_connections: Option<Vec<(String, Equipment)>>,
    connections: Option<Vec<Equipped>>,
    /// The first that the response declared. Later renders decide only whether it is on offer.
    sandbox: Option<Arc<Equipped>>,
}

impl Driver<'_> {
    pub(super) fn render_for(&mut self, delivery: Arc<Message>) -> Result<&mut Render, Halt> {
        self.render = None;
        let agent = self
            .agent
            .map_or_else(|| self.shared.agent(&self.address.agent), Ok)
            .map_err(Halt::Fail)?;
        let (fold, family) = (self.journal.fold(), self.family());
        let environment = Environment {
            conversation_id: family.root.address.id.clone(),
            initial_data: fold.initial_data.clone(),
            delivery,
            contexts: self.shared.contexts.clone(),
            lineage: self.child.as_ref().map(|child| child.lineage.clone()),
            host: family,
        };
        let span =
            tracing::info_span!(parent: &self.span(), "render", gen_ai.agent.name = agent.name());
        let mut render = span
            .in_scope(|| Render::of(agent, environment, fold.state.clone()))
            .map_err(Halt::Fail)?;
        if let Some(earlier) = &self.outfit.data_parts {
            render.check_data_parts(agent, earlier).map_err(Halt::Fail)?;
        }
        self.outfit.data_parts = Some(std::mem::take(&mut render.data_parts));
        Ok(self.render.insert(render))
    }

    pub(super) fn current_render(&mut self) -> Result<&mut Render, Halt> {
        match self.render.take() {
            Some(render) => Ok(self.render.insert(render)),
            None => self.render_for(self.response()?.delivery.clone()),
        }
    }

    /// A new render with everything that a model call or a tool batch needs.
    pub(super) async fn equipped_render(&mut self) -> Result<Catalog, Halt> {
        let render = self.render_for(self.response()?.delivery.clone())?;
        let (declared_sandbox, declared_now) =
            (render.declared_sandbox.take(), std::mem::take(&mut render.connections));
        if self.outfit.connections.is_none() {
            // After a restart only the names of the first render's connections are left.
            let names = &self.response()?.connections;
            let still_declared =
                declared_now.into_iter().filter(|(name, _)| names.contains(name)).collect();
            let declared = self.outfit.declared_connections.take().unwrap_or(still_declared);
            self.outfit.connections =
                Some(self.open_all(declared.into_iter().map(|(_, open)| open).collect()).await?);
        }
        let has_sandbox = declared_sandbox.is_some();
        if let Some(open) = declared_sandbox.filter(|_| self.outfit.sandbox.is_none()) {
            self.outfit.sandbox = self.open_all(vec![open]).await?.pop().map(Arc::new);
        }
        let sandbox = match &self.child {
            Some(child) => child.lineage.sandbox.clone(),
            None => self.outfit.sandbox.clone().filter(|_| has_sandbox),
        };
        let connections = self.outfit.connections.as_deref().unwrap_or_default();
        self.render
            .as_mut()
            .map_or(Ok(Catalog::default()), |render| render.equip(sandbox, connections))
            .map_err(Halt::Fail)
    }

    /// To be called only where a model call is next, since a signal must not part a call from its result.
    pub(super) fn stage_notices(&mut self) -> Result<(), Halt> {
        let response = self.response()?.id;
        let notices = self
            .outfit
            .connections
            .iter_mut()
            .flatten()
            .filter_map(|connection| connection.notice.take());
        self.journal.stage_all(notices.map(|signal| Record::Signal {
            response,
            signal,
            origin: Origin::Runtime,
        }));
        Ok(())
    }

    async fn open_all(&mut self, equipment: Vec<Equipment>) -> Result<Vec<Equipped>, Halt> {
        if equipment.is_empty() {
            return Ok(Vec::new());
        }
        let opening = failure::contain(async move {
            Ok(try_join_all(equipment.into_iter().map(|open| open())).await)
        });
        let opening = self.start(self.span(), opening).await?;
        let opened = self.supervise(opening).await??;
        opened
            .unwrap_or_else(|panic| Err(Error::new(ErrorKind::Equipment, panic.to_string())))
            .map_err(Halt::Fail)
    }

    fn family(&self) -> Arc<Family> {
        let of_the_root = || Family {
            shared: Arc::downgrade(self.shared),
            root: self.journal.lease(),
            initial_data: self.journal.fold().initial_data.clone(),
            allowance: self.allowance(),
        };
        self.child.as_ref().map_or_else(|| Arc::new(of_the_root()), |child| child.family.clone())
    }
}
