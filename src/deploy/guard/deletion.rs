//! Deletes one object, unless it must stay.

use anyhow::{Context, ensure};
use http::StatusCode;

use crate::deploy::site::{Patience, Site};
use crate::live::{DeletionCause, LiveObject};

/// Deletes the object and waits until it is gone. If it must stay, this returns the reason instead.
pub async fn delete(
    site: &Site<'_>,
    live: &LiveObject,
    cause: DeletionCause<'_>,
) -> anyhow::Result<Option<String>> {
    if let Some(reason) = site.custody.why_it_stays(live, cause).await? {
        return Ok(Some(reason));
    }
    // In the foreground, an object goes only after its pods, so the new one does not meet them.
    let propagation =
        if matches!(cause, DeletionCause::Recreated) { "Foreground" } else { "Background" };
    match site.api.delete(&live.path, live.uid(), propagation).await {
        Err(error) if error.is(StatusCode::NOT_FOUND) => {}
        answer => drop(answer.with_context(|| format!("cannot delete {}", live.id))?),
    }
    await_absence(site, live).await?;
    Ok(None)
}

/// Waits for an object that is being deleted.
pub async fn await_absence(site: &Site<'_>, live: &LiveObject) -> anyhow::Result<()> {
    let mut patience = Patience::of(site.settings.timeout);
    while let Some(now) = site
        .api
        .metadata(&live.path)
        .await?
        .filter(|now| now.str_at("metadata.uid") == Some(live.uid()))
    {
        let finalizers = now
            .at("metadata.finalizers")
            .map(|list| format!(", and waits for its finalizers {}", list.json()));
        ensure!(
            patience.waits().await,
            "{} is not gone yet{}; run this again once it is",
            live.id,
            finalizers.unwrap_or_default()
        );
    }
    Ok(())
}
