# Set the image, SOURCE, DEST and HOST, then: kubectl apply -k deploy/kubernetes
# docs/operations.md has the steps before that.
apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
namespace: stagescan

images:
  - name: stagescan
    newName: registry.example.com/stagescan
    newTag: set-me

configMapGenerator:
  - name: stagescan
    literals:
      - SOURCE=s3://logs/spark
      - DEST=s3://analytics/stagescan
      - HOST=stagescan.example.com # the name by which people reach the server
  - name: nats
    files: [nats.conf]

resources:
  - account.yaml
  - nats.yaml
  - worker.yaml
  - coordinator.yaml
  - server.yaml
