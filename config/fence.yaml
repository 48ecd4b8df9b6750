# What Argo CD may write in a tenant namespace, by API group.
deploy:
  "": [configmaps, secrets, serviceaccounts, services, persistentvolumeclaims, pods]
  apps: [deployments, statefulsets, daemonsets]
  batch: [jobs, cronjobs]
  autoscaling: [horizontalpodautoscalers]
  policy: [poddisruptionbudgets]
  networking.k8s.io: [ingresses]
  gateway.networking.k8s.io: [httproutes, grpcroutes]
  kueue.x-k8s.io: [localqueues]
  jobset.x-k8s.io: [jobsets]
  trainer.kubeflow.org: [trainjobs, trainingruntimes]
  ray.io: [rayclusters, rayjobs, rayservices]
  keda.sh: [scaledobjects, scaledjobs, triggerauthentications]
  batch.volcano.sh: [jobs]
  scheduling.volcano.sh: [podgroups]
  flow.volcano.sh: [jobflows, jobtemplates]
  monitoring.coreos.com: [servicemonitors, podmonitors, prometheusrules]
  cert-manager.io: [certificates, issuers]

# The kinds that hold tenants in, and so are never theirs to write.
blacklist:
  - {group: "", kind: ResourceQuota}
  - {group: "", kind: LimitRange}
  - {group: networking.k8s.io, kind: NetworkPolicy}
  - {group: rbac.authorization.k8s.io, kind: Role}
  - {group: rbac.authorization.k8s.io, kind: RoleBinding}
