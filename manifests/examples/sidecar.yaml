# Every replica runs, and asks its sidecar who leads. Stopping in time is the application's duty. Needs the operator.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: reports
spec:
  replicas: 3
  selector:
    matchLabels: {app: reports}
  template:
    metadata:
      labels:
        app: reports
        tenure.dev/elect: "true"
      annotations:
        tenure.dev/mode: sidecar
    spec:
      containers:
        - name: reports
          image: busybox:1.37
          resources:
            requests: {cpu: 20m}
          command:
            - sh
            - -c
            - |
              trap exit TERM
              while sleep 1; do
                if wget -qO- http://127.0.0.1:4040/ | grep -qF "\"$HOSTNAME\""; then echo "my turn"; fi
              done
