# yaml-language-server: $schema=../../config/cdk.schema.json
project_name: acme

monitoring: {enabled: true}

helmsynth:
  charts: charts.yaml
  templates: [templates]
  policies: [policies]
  kube_version: "1.34"

  clusters:
    dev-use1:
      region: us-east-1
      labels: {env: dev, wave: "0"}
      context: {monitoring: {enabled: false}}
    staging-use1:
      region: us-east-1
      labels: {env: staging, wave: "1"}
    prod-euw1:
      region: eu-west-1
      labels: {env: prod, wave: "2"}
    prod-use1:
      region: us-east-1
      labels: {env: prod, wave: "3"}
      kube_version: "1.33"

  inputs: inputs.yaml

  manifests:
    secrets-operator: {path: vendor/secrets-operator, namespace: secrets, raw: true}

  overrides:
    # The next version of the shop, wave by wave: widen this in each pull request.
    - select: wave in (0,1)
      context: {helmsynth: {tokens: {SHOP_VERSION: 2.5.0}}}
    # The last wave moves when someone syncs it.
    - select: wave=3
      context: {helmsynth: {deliver: {argocd: {sync: manual}}}}

  deliver:
    argocd:
      repo_url: https://git.example.com/acme/platform.git
      revision: main
      path: rendered
