apiVersion: batch/v1
kind: CronJob
metadata:
  name: mastery-retrain
spec:
  schedule: "0 3 * * 0"
  concurrencyPolicy: Forbid
  startingDeadlineSeconds: 86400
  jobTemplate:
    spec:
      backoffLimit: 1
      activeDeadlineSeconds: 18000
      template:
        metadata:
          labels:
            app.kubernetes.io/name: mastery-retrain
        spec:
          restartPolicy: Never
          # Options are read from MASTERY_* variables, which other Services' names could set.
          enableServiceLinks: false
          automountServiceAccountToken: false
          securityContext:
            runAsNonRoot: true
            seccompProfile:
              type: RuntimeDefault
          containers:
            - name: retrain
              image: mastery-tracker
              args: [retrain]
              envFrom:
                - configMapRef:
                    name: mastery
                - secretRef:
                    name: mastery-kafka
                    optional: true
              resources:
                requests:
                  cpu: "2"
                  memory: 4Gi
                limits:
                  memory: 6Gi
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
