# A pod in which `kubectl exec` can work on the volume of a stopped node, as docs/deploying.md shows.
# It must not have the nodes' label, or the services would send clients to it.
apiVersion: v1
kind: Pod
metadata:
  name: rankd-maintenance
spec:
  automountServiceAccountToken: false
  enableServiceLinks: false
  securityContext:
    runAsNonRoot: true
    runAsUser: 65532
    runAsGroup: 65532
    fsGroup: 65532
    fsGroupChangePolicy: OnRootMismatch
    seccompProfile: {type: RuntimeDefault}
  containers:
    - name: rankd
      # Put the nodes' image here.
      image: example.com/rankd:0.2.0
      # The image has no program that just waits, so an empty server keeps the pod alive.
      args: [--dir=/idle/node, --bind=127.0.0.1]
      resources:
        # A new volume may be tied to this pod's machine, which must then have room for a node.
        requests: {cpu: "2", memory: 4Gi}
        limits: {memory: 4Gi}
      securityContext:
        allowPrivilegeEscalation: false
        readOnlyRootFilesystem: true
        capabilities:
          drop: [ALL]
      volumeMounts:
        - {name: data, mountPath: /data}
        - {name: idle, mountPath: /idle}
  volumes:
    - name: data
      # Put the claim to work on here.
      persistentVolumeClaim: {claimName: data-rankd-0}
    - name: idle
      emptyDir: {}
