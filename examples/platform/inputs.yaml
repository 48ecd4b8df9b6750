tokens:
  DOMAIN:
    description: The DNS zone that the clusters serve.
    from: domain
    type: string
    format: hostname
    immutable: true

  INGRESS_REPLICAS: {from: ingress.replicas, type: integer, minimum: 1, default: 1}

  TEAMS:
    description: The quota of each tenant namespace.
    from: teams
    type: object
    additionalProperties:
      type: object
      required: [cpu, memory]
      additionalProperties: {format: quantity}

  GIT_TOKEN:
    description: Lets Argo CD read the teams' repository.
    from: outputs.git_token
    deferred: true
    type: string
    minLength: 1

  QUEUE_URL:
    description: The queue that scales the order workers. Without KEDA its manifest is pruned.
    when: helm.keda.enabled
    from: outputs.queue_url
    deferred: true
    type: string
    format: uri

rules:
  - assert: TEAMS | sort == helmsynth.tenancy.namespaces | sort
    message: each tenant namespace needs exactly one entry in `teams`
