apiVersion: apps/v1
kind: Deployment
metadata:
  name: hookflash-worker
spec:
  selector:
    matchLabels: { app: hookflash, role: worker }
  strategy:
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: hookflash, role: worker }
    spec:
      terminationGracePeriodSeconds: 630 # HOOKFLASH_DRAIN_SECONDS, plus time to close the remaining calls
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with HOOKFLASH_
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: worker
          image: hookflash
          args: [worker, --host, 0.0.0.0]
          envFrom:
            - configMapRef: { name: hookflash }
            - secretRef: { name: hookflash }
          ports:
            - { name: http, containerPort: 8081 }
          # The port opens only when the models are loaded and LiveKit has registered the worker.
          startupProbe:
            httpGet: { path: /healthz, port: http }
            periodSeconds: 2
            failureThreshold: 90
          readinessProbe:
            httpGet: { path: /readyz, port: http }
            periodSeconds: 5
            timeoutSeconds: 3
          livenessProbe:
            httpGet: { path: /healthz, port: http }
            timeoutSeconds: 5
            failureThreshold: 6
          # No CPU limit: throttling causes gaps in the audio.
          resources:
            requests: { cpu: "1", memory: 1Gi }
            limits: { memory: 2Gi }
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: { drop: [ALL] }
          volumeMounts:
            - { name: data, mountPath: /data }
            - { name: tmp, mountPath: /tmp }
      volumes:
        - { name: data, emptyDir: {} }
        - { name: tmp, emptyDir: {} }
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  name: hookflash-worker
spec:
  scaleTargetRef: { apiVersion: apps/v1, kind: Deployment, name: hookflash-worker }
  minReplicas: 2
  maxReplicas: 50
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: { type: Utilization, averageUtilization: 50 } # a full worker on hosted models uses about 110
  behavior:
    scaleUp:
      stabilizationWindowSeconds: 0
    scaleDown:
      stabilizationWindowSeconds: 600
      policies: [{ type: Percent, value: 10, periodSeconds: 60 }]
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: hookflash-worker
spec:
  maxUnavailable: 25%
  selector:
    matchLabels: { app: hookflash, role: worker }
