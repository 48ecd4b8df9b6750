//! The ways in which a bundle reaches its cluster. Each has a folder with its settings, its checks,
//! the files that it adds to a bundle, and its forecast of what a change does.

mod action;
mod argocd;
#[cfg(feature = "cluster")]
mod controller;
mod forecast;
mod helm;
mod inputs;
mod method;

pub use action::Action;
pub use argocd::overlay::read_overlay;
#[cfg(feature = "cluster")]
pub use controller::Controller;
pub use forecast::{DeliverySetting, Fate, Forecast};
pub use inputs::{Component, DeliveryInputs, FleetNames};
#[cfg(feature = "cluster")]
pub use method::controller_of;
pub use method::{DeployMethod, forecast_of};
