# The headless service gives each pod a lasting name, such as rankd-0.rankd-nodes.
apiVersion: v1
kind: Service
metadata:
  name: rankd-nodes
  labels: {app.kubernetes.io/name: rankd}
spec:
  clusterIP: None
  # A pod is not ready until it has found the others, so their names must resolve before then.
  publishNotReadyAddresses: true
  selector: {app.kubernetes.io/name: rankd}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
    - {name: raft, port: 7001, targetPort: raft}
    - {name: http, port: 8379, targetPort: http}
---
# Clients connect to this service. It leads only to ready pods, and any of them serves any command.
apiVersion: v1
kind: Service
metadata:
  name: rankd
  labels: {app.kubernetes.io/name: rankd}
spec:
  selector: {app.kubernetes.io/name: rankd}
  ports:
    - {name: redis, port: 6379, targetPort: redis}
