//! The names that are the same in every fence.

/// Both are fixed, because the fence's RoleBindings name the chart's service accounts.
pub const RELEASE: &str = "argocd";

pub const NAMESPACE: &str = "argocd";

/// How Argo CD names the cluster that it runs in.
pub const LOCAL_CLUSTER: &str = "https://kubernetes.default.svc";
