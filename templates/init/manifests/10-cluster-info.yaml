# A template is a manifest with tokens. It is applied before Helm, unless its name starts with
# "post-helm-". `helmsynth explain` lists the tokens.
apiVersion: v1
kind: ConfigMap
metadata:
  name: cluster-info
  namespace: default
data:
  region: "{{REGION}}"
  cluster: "{{CLUSTER_NAME}}"
  logLevel: "{{LOG_LEVEL}}"
