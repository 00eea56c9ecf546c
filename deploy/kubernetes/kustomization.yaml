# Workers and retraining, for a Kafka and a Prometheus that you run already. See docs/deploying.md.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - worker.yaml
  - retrain.yaml
images:
  - name: mastery-tracker
    newName: registry.example.com/mastery-tracker
    newTag: 0.1.0
configMapGenerator:
  - name: mastery
    literals:
      - MASTERY_BROKER=kafka:9092
