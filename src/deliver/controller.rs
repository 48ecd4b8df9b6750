//! What `drift` must know of a controller that deploys.

/// How a controller's writes look on a live object.
#[derive(Clone, Copy)]
pub struct Controller {
    /// Its name in an object's `managedFields`.
    pub field_manager: &'static str,
    /// The annotations that it adds to each object.
    pub annotations: &'static [&'static str],
}
