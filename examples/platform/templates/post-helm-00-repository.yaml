# Named to sort before post-helm-argocd-gitops.yaml, whose Application reads this repository.
apiVersion: v1
kind: Secret
metadata:
  name: tenant-repository
  namespace: argocd
  labels:
    argocd.argoproj.io/secret-type: repository
stringData:
  type: git
  url: {{ARGOCD_GITOPS_REPO_URL}}
  username: argocd
  password: {{GIT_TOKEN}}
