# Generated from charts/tenure by manifests/generate.sh.
apiVersion: v1
kind: Namespace
metadata:
  name: tenure-system
  labels:
    pod-security.kubernetes.io/enforce: restricted
---
# Source: tenure/templates/networkpolicy.yaml
# No selector can name the API server, so the webhook's port is open to all, as is the one for metrics.
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: operator
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 8443}, {port: 8080}]
---
# Source: tenure/templates/networkpolicy.yaml
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  name: tenure-redis
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  podSelector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: redis
  policyTypes: [Ingress]
  ingress:
    - ports: [{port: 6379}]
      from:
        - podSelector:
            matchLabels: {app.kubernetes.io/name: tenure}
            matchExpressions:
              - {key: app.kubernetes.io/component, operator: In, values: [operator, console, test]}
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: tenure.dev/injected, operator: Exists}
        - namespaceSelector: {}
          podSelector:
            matchExpressions:
              - {key: tenure.dev/redis-client, operator: Exists}
---
# Source: tenure/templates/operator.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: operator
---
# Source: tenure/templates/redis.yaml
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: tenure-redis
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: redis
---
# Source: tenure/templates/rbac.yaml
apiVersion: v1
kind: ServiceAccount
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
---
# Source: tenure/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-operator
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [tenure.dev], resources: [elections], verbs: [get, list, watch, create, patch, delete]}
  - {apiGroups: [tenure.dev], resources: [elections/status], verbs: [update]}
  - {apiGroups: [""], resources: [pods], verbs: [get, list, watch, patch]}
  - {apiGroups: [""], resources: [services, namespaces], verbs: [list, watch]}
  - {apiGroups: [""], resources: [configmaps], verbs: [get, create, update]}
  - {apiGroups: [events.k8s.io], resources: [events], verbs: [create]}
  # To find a pod's topmost owner.
  - {apiGroups: [""], resources: [replicationcontrollers], verbs: [get]}
  - {apiGroups: [apps], resources: [replicasets, deployments, statefulsets, daemonsets], verbs: [get]}
  - {apiGroups: [batch], resources: [jobs, cronjobs], verbs: [get]}
  # One name only. Server-side apply puts the name in the request, so the limit holds for `create` too.
  - {apiGroups: [""], resources: [secrets], resourceNames: [tenure-credentials], verbs: [list, watch, create, patch]}
  - apiGroups: [admissionregistration.k8s.io]
    resources: [mutatingwebhookconfigurations]
    resourceNames: [tenure]
    verbs: [get, list, watch, patch]
---
# Source: tenure/templates/rbac.yaml
# Joins the built-in edit role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-edit
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-edit: "true"
rules:
  - {apiGroups: [tenure.dev], resources: [elections], verbs: [get, list, watch, create, update, patch, delete]}
---
# Source: tenure/templates/rbac.yaml
# Joins the built-in view role.
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRole
metadata:
  name: tenure-view
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
    rbac.authorization.k8s.io/aggregate-to-view: "true"
rules:
  - {apiGroups: [tenure.dev], resources: [elections], verbs: [get, list, watch]}
---
# Source: tenure/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: ClusterRoleBinding
metadata:
  name: tenure-operator
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: ClusterRole, name: tenure-operator}
subjects:
  - {kind: ServiceAccount, name: tenure-operator, namespace: "tenure-system"}
---
# Source: tenure/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
rules:
  - {apiGroups: [""], resources: [secrets], verbs: [create]}
  - {apiGroups: [""], resources: [secrets], resourceNames: [tenure-redis, tenure-webhook], verbs: [get, list, watch, update]}
---
# Source: tenure/templates/rbac.yaml
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: tenure-operator}
subjects:
  - {kind: ServiceAccount, name: tenure-operator, namespace: "tenure-system"}
---
# Source: tenure/templates/operator.yaml
apiVersion: v1
kind: Service
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  selector:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/component: operator
  ports:
    - {name: webhook, port: 443, targetPort: webhook}
    - {name: metrics, port: 8080, targetPort: metrics}
---
# Source: tenure/templates/redis.yaml
# An address that outlives the pod: a pod's own DNS name stays cached for longer than a lease.
apiVersion: v1
kind: Service
metadata:
  name: tenure-redis-0
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: tenure-redis-0
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# Source: tenure/templates/redis.yaml
# An address that outlives the pod: a pod's own DNS name stays cached for longer than a lease.
apiVersion: v1
kind: Service
metadata:
  name: tenure-redis-1
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: tenure-redis-1
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# Source: tenure/templates/redis.yaml
# An address that outlives the pod: a pod's own DNS name stays cached for longer than a lease.
apiVersion: v1
kind: Service
metadata:
  name: tenure-redis-2
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  publishNotReadyAddresses: true
  selector:
    statefulset.kubernetes.io/pod-name: tenure-redis-2
  ports:
    - {name: redis, port: 6379, targetPort: redis}
---
# Source: tenure/templates/operator.yaml
apiVersion: apps/v1
kind: Deployment
metadata:
  name: tenure-operator
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 2
  strategy:
    rollingUpdate: {maxUnavailable: 0, maxSurge: 1}
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: operator
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tenure
        app.kubernetes.io/component: operator
    spec:
      serviceAccountName: tenure-operator
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: tenure
                    app.kubernetes.io/component: operator
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: tenure
                    app.kubernetes.io/component: operator
      containers:
        - name: operator
          image: "localhost/tenure:0.1.0"
          imagePullPolicy: IfNotPresent
          terminationMessagePolicy: FallbackToLogsOnError
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          args:
            - operator
            - --users=bundled
            - "--image=localhost/tenure:0.1.0"
            - --image-pull-policy=IfNotPresent
          # As variables, so that admin verbs need no flags under `kubectl exec`.
          env:
            - {name: TENURE_REDIS, value: "redis://tenure-redis-0.tenure-system.svc:6379 redis://tenure-redis-1.tenure-system.svc:6379 redis://tenure-redis-2.tenure-system.svc:6379"}
            - {name: TENURE_MAX_LEASE, value: 10s}
            - {name: TENURE_LOG_FORMAT, value: text}
            - {name: TENURE_USER, value: "tenure-operator"}
            - {name: TENURE_PASSWORD_FILE, value: /etc/tenure/redis/password-file}
            - {name: PATH, value: /}
          ports:
            - {name: webhook, containerPort: 8443}
            - {name: metrics, containerPort: 8080}
          readinessProbe:
            httpGet: {path: /readyz, port: metrics}
            periodSeconds: 2
            timeoutSeconds: 2
          livenessProbe:
            httpGet: {path: /healthz, port: metrics}
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          volumeMounts:
            - {name: redis, mountPath: /etc/tenure/redis}
      volumes:
        # The operator makes the bundled Redis's Secret, so it cannot wait to mount it. It writes the password here.
        - name: redis
          emptyDir: {medium: Memory, sizeLimit: 1Mi}
---
# Source: tenure/templates/redis.yaml
apiVersion: apps/v1
kind: StatefulSet
metadata:
  name: tenure-redis
  namespace: "tenure-system"
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
spec:
  replicas: 3
  serviceName: tenure-redis
  podManagementPolicy: Parallel
  minReadySeconds: 10
  selector:
    matchLabels:
      app.kubernetes.io/name: tenure
      app.kubernetes.io/component: redis
  template:
    metadata:
      labels:
        app.kubernetes.io/name: tenure
        app.kubernetes.io/component: redis
    spec:
      automountServiceAccountToken: false
      enableServiceLinks: false
      securityContext:
        runAsNonRoot: true
        runAsUser: 65532
        runAsGroup: 65532
        seccompProfile: {type: RuntimeDefault}
      affinity:
        podAntiAffinity:
          preferredDuringSchedulingIgnoredDuringExecution:
            - weight: 100
              podAffinityTerm:
                topologyKey: kubernetes.io/hostname
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: tenure
                    app.kubernetes.io/component: redis
            - weight: 50
              podAffinityTerm:
                topologyKey: topology.kubernetes.io/zone
                labelSelector:
                  matchLabels:
                    app.kubernetes.io/name: tenure
                    app.kubernetes.io/component: redis
      containers:
        - name: redis
          image: "docker.io/library/redis:8.2"
          imagePullPolicy: IfNotPresent
          securityContext:
            allowPrivilegeEscalation: false
            readOnlyRootFilesystem: true
            capabilities: {drop: [ALL]}
          # A mounted Secret lags by a minute or so, so the operator also has each node save its users. The newer wins.
          command:
            - sh
            - -ec
            - |
              if ! [ /data/users.acl -nt /etc/tenure/users.acl ]; then
                while IFS= read -r user; do echo "$user"; done </etc/tenure/users.acl >/data/users.acl
              fi
              exec redis-server --dir /data --aclfile /data/users.acl --save '' --appendonly no
          ports:
            - {name: redis, containerPort: 6379}
          # A new node grants no lease for max-lease. Disruption budgets ignore minReadySeconds, so it is not Ready either.
          readinessProbe:
            tcpSocket: {port: redis}
            initialDelaySeconds: 10
            periodSeconds: 2
          # Any answer will do, and without a password it is NOAUTH.
          livenessProbe:
            exec:
              command: [redis-cli, ping]
            timeoutSeconds: 5
          resources:
            limits:
              memory: 256Mi
            requests:
              cpu: 50m
              memory: 64Mi
          volumeMounts:
            - {name: users, mountPath: /etc/tenure, readOnly: true}
            - {name: data, mountPath: /data}
      volumes:
        - name: users
          secret:
            secretName: tenure-redis
            items:
              - {key: users.acl, path: users.acl}
        - name: data
          emptyDir: {medium: Memory, sizeLimit: 8Mi}
---
# Source: tenure/templates/webhook.yaml
# The operator fills in caBundle, so that rendering needs no randomness.
apiVersion: admissionregistration.k8s.io/v1
kind: MutatingWebhookConfiguration
metadata:
  name: tenure
  labels:
    app.kubernetes.io/name: tenure
    app.kubernetes.io/instance: "tenure"
    app.kubernetes.io/version: "0.1.0"
webhooks:
  - name: inject.tenure.dev
    admissionReviewVersions: [v1]
    sideEffects: None
    failurePolicy: Fail
    reinvocationPolicy: IfNeeded
    timeoutSeconds: 10
    clientConfig:
      service: {name: tenure-operator, namespace: "tenure-system", path: /inject}
    rules:
      - {apiGroups: [""], apiVersions: [v1], resources: [pods], operations: [CREATE], scope: Namespaced}
    # A mistyped value is sent too, and refused: it must not run unguarded.
    objectSelector:
      matchExpressions:
        - {key: tenure.dev/elect, operator: Exists}
        - {key: tenure.dev/elect, operator: NotIn, values: ["false"]}
    namespaceSelector:
      matchExpressions:
        - {key: kubernetes.io/metadata.name, operator: NotIn, values: ["tenure-system"]}
