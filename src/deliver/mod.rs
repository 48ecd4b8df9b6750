//! The ways in which a bundle reaches its cluster. Each has a folder with its settings, its checks,
//! the files that it adds to a bundle, and its forecast of what a change does.

mod action;
mod argocd;
mod controller;
mod forecast;
mod helm;
mod inputs;
mod method;

pub use action::Action;
pub use argocd::overlay::read_overlay;
pub use controller::Controller;
pub use forecast::{DeliverySetting, Fate, Forecast};
pub use inputs::{Component, DeliveryInputs, FleetNames};
pub use method::{DeployMethod, controller_of, forecast_of};
