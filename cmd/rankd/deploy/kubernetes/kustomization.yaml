apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources:
  - services.yaml
  - statefulset.yaml
  - disruptionbudget.yaml
images:
  # Build the image from rankd's Dockerfile, push it, and put its name here.
  - {name: rankd, newName: example.com/rankd, newTag: 0.2.0}
