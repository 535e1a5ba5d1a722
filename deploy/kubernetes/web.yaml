apiVersion: apps/v1
kind: Deployment
metadata:
  name: hookflash-web
spec:
  replicas: 2
  selector:
    matchLabels: { app: hookflash, role: web }
  strategy:
    rollingUpdate: { maxSurge: 25%, maxUnavailable: 0 }
  template:
    metadata:
      labels: { app: hookflash, role: web }
    spec:
      terminationGracePeriodSeconds: 630 # HOOKFLASH_DRAIN_SECONDS, plus time to close the remaining calls
      automountServiceAccountToken: false
      enableServiceLinks: false # they would set variables that begin with HOOKFLASH_
      securityContext:
        runAsNonRoot: true
        fsGroup: 10001
        seccompProfile: { type: RuntimeDefault }
      containers:
        - name: web
          image: hookflash
          args: [serve, --livekit, --host, 0.0.0.0]
          envFrom:
            - configMapRef: { name: hookflash }
            - secretRef: { name: hookflash }
          ports:
            - { name: http, containerPort: 8080 }
          # The port opens only when the models are loaded.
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
apiVersion: v1
kind: Service
metadata:
  name: hookflash-web
spec:
  selector: { app: hookflash, role: web }
  ports:
    - { name: http, port: 80, targetPort: http }
