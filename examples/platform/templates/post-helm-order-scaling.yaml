apiVersion: keda.sh/v1alpha1
kind: ScaledObject
metadata:
  name: order-worker
  namespace: checkout
spec:
  scaleTargetRef:
    name: order-worker
  maxReplicaCount: 20
  triggers:
    - type: aws-sqs-queue
      metadata:
        queueURL: {{QUEUE_URL}}
        queueLength: "10"
        awsRegion: {{REGION}}
        identityOwner: operator
