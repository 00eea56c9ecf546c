apiVersion: apps/v1
kind: Deployment
metadata:
  name: mastery-worker
spec:
  replicas: 2
  selector:
    matchLabels:
      app.kubernetes.io/name: mastery-worker
  template:
    metadata:
      labels:
        app.kubernetes.io/name: mastery-worker
    spec:
      # Options are read from MASTERY_* variables, which other Services' names could set.
      enableServiceLinks: false
      automountServiceAccountToken: false
      terminationGracePeriodSeconds: 30
      securityContext:
        runAsNonRoot: true
        seccompProfile:
          type: RuntimeDefault
      containers:
        - name: worker
          image: mastery-tracker
          args: [worker, --host, 0.0.0.0]
          envFrom:
            - configMapRef:
                name: mastery
            - secretRef:
                name: mastery-tokens
            - secretRef:
                name: mastery-kafka
                optional: true
          ports:
            - name: http
              containerPort: 6066
          # A new pod compiles its kernels before it listens.
          startupProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 5
            failureThreshold: 60
          livenessProbe:
            httpGet:
              path: /healthz
              port: http
            periodSeconds: 20
            timeoutSeconds: 10
          # A rebalance reaches every worker at once, and a short one should not empty the Service.
          readinessProbe:
            httpGet:
              path: /readyz
              port: http
            periodSeconds: 5
            timeoutSeconds: 5
            failureThreshold: 6
          resources:
            requests:
              cpu: 500m
              memory: 1Gi
            limits:
              memory: 4Gi
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities:
              drop: [ALL]
          volumeMounts:
            - name: tmp
              mountPath: /tmp
      volumes:
        - name: tmp
          emptyDir: {}
---
# Not plain `mastery`, for which Kubernetes would set MASTERY_PORT to a URL in other pods.
apiVersion: v1
kind: Service
metadata:
  name: mastery-api
spec:
  selector:
    app.kubernetes.io/name: mastery-worker
  ports:
    - name: http
      port: 6066
      targetPort: http
---
# Resolves to every worker, ready or not, so that Prometheus scrapes each one.
apiVersion: v1
kind: Service
metadata:
  name: mastery-workers
spec:
  clusterIP: None
  publishNotReadyAddresses: true
  selector:
    app.kubernetes.io/name: mastery-worker
  ports:
    - name: http
      port: 6066
      targetPort: http
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: mastery-worker
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: mastery-worker
