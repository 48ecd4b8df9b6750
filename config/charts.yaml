# The built-in chart catalog. A project's own entry of the same name merges over this one.
# The values that follow from settings are in templates/derived-values-argocd.yaml.j2.
charts:
  argocd:
    repo_url: https://argoproj.github.io/argo-helm
    chart: argo-cd
    version: "10.1.1"
    namespace: argocd
    create_namespace: true
    values:
      configs:
        cm:
          # Watch only what the Roles allow, instead of failing on the rest.
          resource.respectRBAC: normal
        params:
          # Plain HTTP, for use behind kubectl port-forward.
          server.insecure: true
      dex:
        enabled: false
      notifications:
        enabled: false
      applicationSet:
        # The chart has no `enabled` here.
        replicas: 0
      repoServer:
        resources:
          requests:
            # The autoscaler measures against this.
            cpu: 50m
