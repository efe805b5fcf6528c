apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: rankd
  labels: {app.kubernetes.io/name: rankd}
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app.kubernetes.io/name: rankd}
