# `tenure run` without the operator. The leader publishes the ConfigMap mailer-leader itself.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: mailer
spec:
  replicas: 3
  selector:
    matchLabels: {app: mailer}
  template:
    metadata:
      labels: {app: mailer}
    spec:
      serviceAccountName: mailer
      initContainers:
        - name: tenure
          image: localhost/tenure:0.1.0
          args: [install, /tenure-bin/tenure]
          volumeMounts:
            - {name: tenure, mountPath: /tenure-bin}
      containers:
        - name: mailer
          image: busybox:1.37
          resources:
            requests: {cpu: 20m}
          command: [/tenure-bin/tenure, run, --redis=redis://mailer-redis, --name=mailer, --http=:9090, --]
          args: [sh, -c, 'trap exit TERM; while sleep 1; do echo "mailing with token $TENURE_TOKEN"; done']
          env:
            - name: TENURE_ID
              valueFrom:
                fieldRef: {fieldPath: metadata.name}
          # These judge the candidate. A probe of the application would fail on every standby.
          readinessProbe:
            httpGet: {path: /readyz, port: 9090}
            periodSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: 9090}
          volumeMounts:
            - {name: tenure, mountPath: /tenure-bin, readOnly: true}
      volumes:
        - {name: tenure, emptyDir: {}}
---
apiVersion: v1
kind: ServiceAccount
metadata:
  name: mailer
---
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: mailer
rules:
  - {apiGroups: [""], resources: [configmaps], verbs: [create]}
  - {apiGroups: [""], resources: [configmaps], resourceNames: [mailer-leader], verbs: [get, update]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: mailer
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: mailer}
subjects:
  - {kind: ServiceAccount, name: mailer}
---
# A stand-in, without a password, for your own Redis. One address must never reach two servers, hence a StatefulSet.
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: mailer-redis
spec:
  serviceName: mailer-redis
  selector:
    matchLabels: {app: mailer-redis}
  template:
    metadata:
      labels: {app: mailer-redis}
    spec:
      containers:
        - name: redis
          image: redis:8.2
          resources:
            requests: {cpu: 20m}
          command: [redis-server, --save, "", --protected-mode, "no"]
---
apiVersion: v1
kind: Service
metadata:
  name: mailer-redis
spec:
  selector: {app: mailer-redis}
  ports:
    - port: 6379
