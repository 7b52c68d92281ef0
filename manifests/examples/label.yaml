# A singleton by label: three Ready pods, of which one runs the command. Needs the operator.
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 3
  strategy: {type: Recreate} # so that no unguarded pod is left when the label is first added
  selector:
    matchLabels: {app: billing}
  template:
    metadata:
      labels:
        app: billing
        tenure.dev/elect: "true"
    spec:
      containers:
        - name: billing
          image: busybox:1.37
          resources:
            requests: {cpu: 20m}
          # tenure wraps the command, so it must be written here and not left to the image.
          command: [sh, -c, 'echo "$TENURE_ID leads with token $TENURE_TOKEN" >/www/index.html; exec httpd -f -p 8080 -h /www']
          readinessProbe:
            httpGet: {port: 8080}
          volumeMounts:
            - {name: www, mountPath: /www}
      volumes:
        - {name: www, emptyDir: {}}
---
apiVersion: v1
kind: Service
metadata:
  name: billing
spec:
  selector:
    app: billing
    tenure.dev/role: leader # standbys are Ready too
  ports:
    - {port: 80, targetPort: 8080}
