//! What the API and the dashboard do to an import, with the caller's right to it tested.

use rowlift_rows::source::NO_HEADER;
use rowlift_shared::imports::deliveries::{self, Owed};
use rowlift_shared::imports::summary::UndoFigures;
use rowlift_shared::imports::{admission, control, preview};
use rowlift_shared::options::Options;

use crate::Web;
use crate::access::{self, Visible};
use crate::problem::Result;

#[derive(Clone, Copy)]
pub enum Action {
    Check,
    Start,
    Cancel,
    Resume { force: bool },
    Undo,
}

impl Web {
    pub async fn act(&self, visible: &Visible, action: Action) -> Result<()> {
        let (app, import) = (&self.app, &visible.import);
        if !matches!(action, Action::Cancel) {
            visible.may_write(app)?;
        }
        if matches!(action, Action::Check | Action::Start) {
            control::verify_unless_mapped(app, import.id).await?;
        }
        match action {
            Action::Check => control::check(app, import.id).await?,
            Action::Start => control::start(app, import.id).await?,
            Action::Cancel => control::cancel(app, import.id).await?,
            Action::Resume { force } => control::resume(app, import.id, force).await?,
            Action::Undo => control::undo(app, import.id).await?,
        }
        self.dispatch().await;
        Ok(())
    }

    /// The action has taken effect whether or not this succeeds: the scheduler dispatches too.
    pub async fn dispatch(&self) {
        if let Err(error) = admission::hand_over(&self.app).await {
            tracing::warn!("dispatch is left to the scheduler: {}", rowlift_shared::error::describe(&error));
        }
    }

    pub async fn configure(&self, visible: &Visible, options: Options) -> Result<()> {
        visible.may_map(&self.app)?;
        // "Column 1" says nothing of the next file.
        let map = if options.header_row == Some(NO_HEADER) { Default::default() } else { options.map.clone() };
        control::configure(&self.app, visible.import.id, options).await?;
        Ok(preview::remember(&self.app, &visible.import, &map).await?)
    }

    pub async fn owed(&self, visible: &Visible, offset: u32, limit: u32) -> Result<Vec<Owed>> {
        let only_of = access::listed_user(&visible.user, None);
        Ok(deliveries::owed(&self.app, visible.import.id, only_of.as_deref(), offset, limit).await?)
    }

    pub async fn preview_undo(&self, visible: &Visible) -> Result<UndoFigures> {
        visible.may_write(&self.app)?;
        Ok((self.host.preview_undo)(self.app.clone(), visible.import.id).await?)
    }
}
