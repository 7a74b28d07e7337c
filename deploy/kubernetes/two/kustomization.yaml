apiVersion: kustomize.config.k8s.io/v1beta1
kind: Kustomization
nameSuffix: -two
resources:
  - ../instance
labels:
  - pairs: {app.kubernetes.io/instance: two}
    includeSelectors: true
configMapGenerator:
  # Its name holds a hash, so a change of a variable restarts the instance.
  - name: anteroom-env
    literals:
      - ANTEROOM_PUBLIC_HOST=two.anteroom.example.test
      - ANTEROOM_ADMIN_SUBJECTS=grace@example.test
  # Its name stays, so the pod does. After applying a change:
  #   kubectl -n anteroom exec anteroom-two-0 -- anteroom reload --wait 3m
  - name: anteroom-tenants
    files: [tenants.yaml]
    options: {disableNameSuffixHash: true}
# Each instance has its own secrets, which are created outside this folder.
patches:
  - patch: |
      apiVersion: apps/v1
      kind: StatefulSet
      metadata: {name: anteroom}
      spec:
        template:
          spec:
            volumes:
              - {name: secrets, secret: {secretName: anteroom-secrets-two}}
              - {name: tls, secret: {secretName: anteroom-tls-two}}
