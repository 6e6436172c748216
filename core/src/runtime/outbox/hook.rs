//! The hooks for effects that must happen.

use std::panic::Location;

use pothook_macros::built_in_hook as hook;

use super::{ApprovalContext, SettledContext};
use crate::agent::render::{AsyncCallback, Declarations};
use crate::base::failure::Failure;
use crate::hooks::use_frame;

/// Runs `callback` after each response has settled: completed, failed or aborted.
///
/// The duty commits with the settlement. The callback then runs beside later messages, in order within
/// its name, until it succeeds or becomes a [dead letter](crate::upkeep::DeadLetter). Each attempt has the same
/// idempotency key, and comes from a render of the state as it was at that settlement.
///
/// ```
/// # use pothook::prelude::*;
/// # async fn post(key: &str, text: &str) -> std::io::Result<()> { Ok(println!("{key}: {text}")) }
/// #[hook]
/// fn use_notification() {
///     use_settled("notify", async move |cx| {
///         let text = cx.outcome().map_or("It failed.", |reply| reply.text());
///         Ok(post(cx.idempotency_key(), text).await?)
///     });
/// }
/// ```
#[hook]
#[doc(alias("use_outbox", "use_webhook"))]
#[track_caller]
pub fn use_settled<F, Fut>(name: impl Into<String>, callback: F)
where
    F: FnOnce(SettledContext) -> Fut + Send + 'static,
    Fut: Future<Output = Result<(), Failure>> + Send + 'static,
{
    let (name, place) = (name.into(), Location::caller());
    let callback: AsyncCallback<SettledContext> = Box::new(|cx| Box::pin(callback(cx)));
    use_frame().with(|declared| {
        declared.only_in_root("use_settled", place);
        let earlier = declared.plans.outbox_names().into_iter();
        declared.problems.extend(Declarations::check_name("use_settled", &name, place, earlier));
        declared.plans.callbacks.push((name, Box::new(callback), place));
    });
}

/// Runs `callback` when an [approval](crate::Approval) begins to wait, and again when that wait has ended.
///
/// It has the promises of [`use_settled`](crate::use_settled()), so people are sure to be asked. The first
/// render of a response decides which callbacks that response has.
///
/// ```
/// # use pothook::prelude::*;
/// #[hook]
/// fn use_pager() {
///     use_approval_change("pager", async move |cx| {
///         let approval = cx.approval();
///         match approval.decision() {
///             None => println!("May {} run with {}?", approval.tool(), approval.input()),
///             Some(decision) => println!("Approved: {}.", decision.is_approved()),
///         }
///         Ok(())
///     });
/// }
/// ```
#[hook]
#[track_caller]
pub fn use_approval_change<F, Fut>(name: impl Into<String>, callback: F)
where
    F: FnOnce(ApprovalContext) -> Fut + Send + 'static,
    Fut: Future<Output = Result<(), Failure>> + Send + 'static,
{
    let (name, place) = (name.into(), Location::caller());
    let callback: AsyncCallback<ApprovalContext> = Box::new(|cx| Box::pin(callback(cx)));
    use_frame().with(|declared| {
        declared.only_in_root("use_approval_change", place);
        let earlier = declared.plans.outbox_names().into_iter();
        declared.problems.extend(Declarations::check_name(
            "use_approval_change",
            &name,
            place,
            earlier,
        ));
        declared.plans.approval_callbacks.push((name, Box::new(callback), place));
    });
}
