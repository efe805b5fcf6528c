# An empty volume to restore a backup into. The StatefulSet gives it to rankd-0 because of its name.
apiVersion: v1
kind: PersistentVolumeClaim
metadata:
  name: data-rankd-0
  labels: {app.kubernetes.io/name: rankd}
# Keep this the same as volumeClaimTemplates in statefulset.yaml.
spec:
  accessModes: [ReadWriteOnce]
  resources:
    requests: {storage: 10Gi}
