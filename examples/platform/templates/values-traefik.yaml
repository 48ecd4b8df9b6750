deployment:
  replicas: {{INGRESS_REPLICAS}}
service:
  annotations:
    external-dns.alpha.kubernetes.io/hostname: "*.{{REGION}}.{{DOMAIN}}"
