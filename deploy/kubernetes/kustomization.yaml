apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
resources: [settings.yaml, worker.yaml, web.yaml]
images:
  - name: hookflash
    newName: registry.example.com/hookflash
    newTag: 0.1.0
