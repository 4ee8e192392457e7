apiVersion: apps/v1
kind: Deployment
metadata:
  name: basisfit
spec:
  # The autoscaler sets the number of replicas.
  selector:
    matchLabels: {app: basisfit}
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  template:
    metadata:
      labels: {app: basisfit}
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false # they would be named BASISFIT_*, like settings
      terminationGracePeriodSeconds: 100 # the drain, the queues and the deadline
      securityContext:
        runAsNonRoot: true
        seccompProfile: {type: RuntimeDefault}
      containers:
        - name: basisfit
          image: basisfit:0.1.0 # replace with the image in your registry
          ports:
            - {name: http, containerPort: 8000}
          env:
            - {name: BASISFIT_MAX_MEMORY_BYTES, value: 4GiB}
            - {name: BASISFIT_DRAIN_SECONDS, value: "10"}
            - name: BASISFIT_API_KEY
              valueFrom:
                secretKeyRef: {name: basisfit, key: api-key, optional: true}
          resources:
            requests: {cpu: "1", memory: 5Gi}
            limits: {cpu: "2", memory: 5Gi}
          startupProbe: # long enough to compile the kernels again for another kind of processor
            httpGet: {path: /readyz, port: http}
            periodSeconds: 2
            timeoutSeconds: 2
            failureThreshold: 120
          readinessProbe:
            httpGet: {path: /readyz, port: http}
            periodSeconds: 5
            timeoutSeconds: 5
          livenessProbe:
            httpGet: {path: /healthz, port: http}
            periodSeconds: 15
            timeoutSeconds: 10
            failureThreshold: 5
          securityContext:
            readOnlyRootFilesystem: true
            allowPrivilegeEscalation: false
            capabilities: {drop: [ALL]}
          volumeMounts:
            - {name: tmp, mountPath: /tmp}
      volumes:
        - name: tmp
          emptyDir: {sizeLimit: 128Mi}
