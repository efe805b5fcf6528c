# Three rankd nodes. They need the secrets rankd-password and rankd-node-tls, which docs/deploying.md shows how to make.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: rankd
  labels: {app.kubernetes.io/name: rankd}
spec:
  serviceName: rankd-nodes
  # RANKD_PEERS must list this many pods.
  replicas: 3
  # No pod becomes ready alone, so starting them in order would wait for ever. Updates still go one pod at a time.
  podManagementPolicy: Parallel
  # A pod that has lost its volume is ready a moment before it has its vote again.
  minReadySeconds: 10
  selector:
    matchLabels: {app.kubernetes.io/name: rankd}
  template:
    metadata:
      labels: {app.kubernetes.io/name: rankd}
    spec:
      automountServiceAccountToken: false
      # The variables that describe services would start with RANKD_, as settings do.
      enableServiceLinks: false
      terminationGracePeriodSeconds: 60
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        fsGroup: 65532
        fsGroupChangePolicy: OnRootMismatch
        seccompProfile: {type: RuntimeDefault}
      affinity:
        # Two pods on one machine would let that machine take the majority with it.
        podAntiAffinity:
          requiredDuringSchedulingIgnoredDuringExecution:
            - topologyKey: kubernetes.io/hostname
              labelSelector:
                matchLabels: {app.kubernetes.io/name: rankd}
      topologySpreadConstraints:
        - topologyKey: topology.kubernetes.io/zone
          maxSkew: 1
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels: {app.kubernetes.io/name: rankd}
      containers:
        - name: rankd
          image: rankd
          args:
            - --node-id=$(POD_NAME)
            - --dir=/data/node
            - --bind=0.0.0.0
            - --advertise=$(POD_NAME).rankd-nodes.$(POD_NAMESPACE).svc:6379
            - --http-addr=0.0.0.0:8379
            - --raft-addr=0.0.0.0:7001
            - --raft-cert-file=/tls/tls.crt
            - --raft-key-file=/tls/tls.key
            - --raft-ca-cert-file=/tls/ca.crt
            # The process may take 1.5 times this plus 256 MB, which must fit the memory limit below.
            - --maxmemory=2gb
            - --log-format=json
          env:
            - name: POD_NAME
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
            - name: POD_NAMESPACE
              valueFrom:
                fieldRef: {fieldPath: metadata.namespace}
            - name: RANKD_PEERS
              value: rankd-0=rankd-0.rankd-nodes:7001,rankd-1=rankd-1.rankd-nodes:7001,rankd-2=rankd-2.rankd-nodes:7001
            - name: RANKD_REQUIREPASS
              valueFrom:
                secretKeyRef: {name: rankd-password, key: password}
          ports:
            - {name: redis, containerPort: 6379}
            - {name: raft, containerPort: 7001}
            - {name: http, containerPort: 8379}
          # rankd checks its whole log before it answers HTTP. This allows ten minutes for that.
          startupProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 300
          # This must not be /readyz, which would restart pods that load their data or wait for a majority.
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 12
          # An election is over long before three probes have failed.
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 3
          lifecycle:
            # The service needs a moment to stop sending new connections here.
            preStop:
              sleep: {seconds: 5}
          resources:
            # There is no limit on the processor, because a throttled leader misses its heartbeats.
            requests: {cpu: "2", memory: 4Gi}
            limits: {memory: 4Gi}
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - {name: data, mountPath: /data}
            - {name: tls, mountPath: /tls, readOnly: true}
      volumes:
        - name: tls
          secret: {secretName: rankd-node-tls, defaultMode: 0440}
  volumeClaimTemplates:
    - metadata:
        name: data
      spec:
        accessModes: [ReadWriteOnce]
        resources:
          # Allow four times maxmemory, plus twice min-free-disk, plus 256 MB.
          requests: {storage: 10Gi}
