charts:
  cert-manager:
    repo_url: https://charts.jetstack.io
    chart: cert-manager
    version: v1.18.2
    namespace: cert-manager
    wait: true
    values:
      crds:
        enabled: true

  traefik:
    repo_url: https://traefik.github.io/charts
    chart: traefik
    version: "37.0.0"
    namespace: traefik
    needs: [cert-manager]

  # Switched by helm.keda.enabled.
  keda:
    repo_url: https://kedacore.github.io/charts
    chart: keda
    version: "2.17.2"
    namespace: keda
    wait: true
    values:
      clusterName: {{CLUSTER_NAME}}
