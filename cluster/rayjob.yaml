# One run on an autoscaling cluster, for KubeRay 1.6 or later. Fill in YOUR_IMAGE (see cluster/Dockerfile),
# YOUR_CLAIM (a ReadWriteMany volume claim) and the entrypoint, then: kubectl apply -f cluster/rayjob.yaml
apiVersion: ray.io/v1
kind: RayJob
metadata:
  name: viewsel
spec:
  entrypoint: viewsel run scenes.count=20000 views=20000 out=/data/runs/a
  submissionMode: SidecarMode
  shutdownAfterJobFinishes: true
  ttlSecondsAfterFinished: 600  # time to read the logs before the cluster is deleted
  backoffLimit: 2  # each retry gets a new cluster, and resumes from the `out` directory
  rayClusterSpec:
    rayVersion: 2.61.0  # must match RAY_VERSION in cluster/Dockerfile
    authOptions:
      mode: token  # KubeRay generates the token, and stores it in a Secret
    enableInTreeAutoscaling: true
    headGroupSpec:
      serviceType: ClusterIP
      enableIngress: false
      rayStartParams:
        num-cpus: "0"  # the head runs only the driver, which selects the views, and no workers
      template:
        metadata:
          labels: {app.kubernetes.io/part-of: viewsel}
        spec:
          securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
          containers:
            - name: head
              image: YOUR_IMAGE  # must have Python 3.14
              resources:
                requests: {cpu: "4", memory: 16Gi}
                limits: {cpu: "4", memory: 16Gi}
              volumeMounts: [{name: data, mountPath: /data}]
          volumes: [{name: data, persistentVolumeClaim: {claimName: YOUR_CLAIM}}]
    workerGroupSpecs:
      - groupName: workers
        replicas: 1
        minReplicas: 1
        maxReplicas: 32
        rayStartParams: {}
        template:
          metadata:
            labels: {app.kubernetes.io/part-of: viewsel}
          spec:
            securityContext: {runAsNonRoot: true, fsGroup: 1000, fsGroupChangePolicy: OnRootMismatch}
            containers:
              - name: worker
                image: YOUR_IMAGE  # must have Python 3.14
                resources:
                  requests: {cpu: "16", memory: 32Gi}
                  limits: {cpu: "16", memory: 32Gi}
                volumeMounts: [{name: data, mountPath: /data}]
            volumes: [{name: data, persistentVolumeClaim: {claimName: YOUR_CLAIM}}]
---
# The operator polls the job through the dashboard, so the dashboard cannot be bound to loopback.
# This policy opens the dashboard port to the operator, and all of Ray's ports to viewsel's pods only.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: viewsel
spec:
  podSelector:
    matchLabels: {app.kubernetes.io/part-of: viewsel}
  policyTypes: [Ingress]
  ingress:
    - from:
        - podSelector:
            matchLabels: {app.kubernetes.io/part-of: viewsel}
    - from:
        - namespaceSelector: {}
          podSelector:
            matchLabels: {app.kubernetes.io/component: kuberay-operator}
      ports: [{protocol: TCP, port: 8265}]
